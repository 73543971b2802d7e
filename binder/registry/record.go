package registry

import (
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// logWithPolicy gives the log once that holds the policy which the receipt names.
func (a *attempt) logWithPolicy() (*ledger.Ledger, error) {
	log, err := a.openLog()
	if rules := a.plan.unrecorded; err == nil && rules != nil {
		if err = log.RecordPolicy(rules.Digest, rules.Path, rules.Source()); err == nil {
			a.plan.unrecorded = nil
		}
	}
	return log, err
}

// Expect tells a server that a call is on its way to Run.
func (r *Registry) Expect() {
	if log := r.serversLog(); log != nil {
		log.Wake()
	}
}

func (r *Registry) newID() string {
	if log := r.serversLog(); log != nil {
		return log.NewID()
	}
	return receipts.NewID()
}

// serversLog is nil unless the log is open and keeps a journal. It never waits for a command's log to open.
func (r *Registry) serversLog() *ledger.Ledger {
	if r.config.Standbys == 0 {
		return nil
	}
	return r.ledgerIfOpen()
}

// HadVariables reports whether these were the values of a call's variables.
func HadVariables(receipt *receipts.Receipt, env map[string]string) bool {
	return len(env) == len(receipt.Grants.Env) && (len(env) == 0 || scopeDigest(receipt, env) == receipt.ScopeDigest)
}
