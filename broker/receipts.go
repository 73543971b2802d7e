package broker

import (
	"cmp"
	"iter"
	"time"

	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// auditLog gives the log if policy lets the local user read it.
func (b *Broker) auditLog() (*ledger.Ledger, error) {
	audit, err := b.Audit("")
	if err != nil {
		return nil, err
	}
	return audit.log, nil
}

// Receipts lists receipts, newest first.
func (b *Broker) Receipts(query ledger.Query) iter.Seq2[*ledger.Entry, error] {
	log, err := b.auditLog()
	if err != nil {
		return func(yield func(*ledger.Entry, error) bool) { yield(nil, err) }
	}
	return log.List(query)
}

// Receipt finds a receipt by the start of its id.
func (b *Broker) Receipt(idPrefix string) (*ledger.Entry, error) {
	log, err := b.auditLog()
	if err != nil {
		return nil, err
	}
	return log.Get(idPrefix)
}

// ReconcileRequest says that an unknown run in fact completed or failed.
type ReconcileRequest struct {
	ReceiptID, Note string
	State           receipts.State
	// Actor is the local user by default. The caller vouches for any other.
	Actor string
}

// Reconcile records how a run ended, if policy lets the actor audit.
func (b *Broker) Reconcile(request ReconcileRequest) (*ledger.Entry, error) {
	if err := checkNote(request.Note); err != nil {
		return nil, err
	}
	audit, err := b.Audit(request.Actor)
	if err != nil {
		return nil, err
	}
	return audit.log.Reconcile(receipts.Reconciliation{
		ReceiptID: request.ReceiptID, State: request.State, Note: request.Note, Actor: cmp.Or(request.Actor, b.actor), At: time.Now().UTC(),
	})
}
