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

// newID asks the log only in a server. Elsewhere the log is still being opened, under its lock.
func (r *Registry) newID() string {
	if r.config.Standbys > 0 {
		if log := r.ledgerIfOpen(); log != nil {
			return log.NewID()
		}
	}
	return receipts.NewID()
}

// HadVariables reports whether these were the values of a call's variables.
func HadVariables(receipt *receipts.Receipt, env map[string]string) bool {
	return len(env) == len(receipt.Grants.Env) && (len(env) == 0 || scopeDigest(receipt, env) == receipt.ScopeDigest)
}
