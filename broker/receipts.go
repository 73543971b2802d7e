package broker

import (
	"iter"
	"time"

	"github.com/capbroker/capbroker/fault"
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

// Reconcile records, in the local user's name, that an unknown run in fact
// completed or failed.
func (b *Broker) Reconcile(idPrefix string, state receipts.State, note string) (*ledger.Entry, error) {
	const mostNoteBytes = 4096
	if len(note) > mostNoteBytes {
		return nil, fault.New(fault.Usage, "the note is over %d bytes", mostNoteBytes).WithHint("refer to where the evidence is kept")
	}
	log, err := b.auditLog()
	if err != nil {
		return nil, err
	}
	return log.Reconcile(receipts.Reconciliation{ReceiptID: idPrefix, State: state, Note: note, Actor: b.actor, At: time.Now().UTC()})
}
