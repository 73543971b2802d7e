package broker

import (
	"iter"

	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// Receipts lists receipts, newest first.
func (b *Broker) Receipts(query ledger.Query) iter.Seq2[*ledger.Entry, error] {
	log, err := b.registry.Ledger()
	if err != nil {
		return func(yield func(*ledger.Entry, error) bool) { yield(nil, err) }
	}
	return log.List(query)
}

// Receipt finds a receipt by the start of its id.
func (b *Broker) Receipt(idPrefix string) (*ledger.Entry, error) {
	log, err := b.registry.Ledger()
	if err != nil {
		return nil, err
	}
	return log.Get(idPrefix)
}

// VerifyReceipts checks the whole log as it stands, and changes nothing. A
// broken log is a fault.Integrity that names its first bad record.
func (b *Broker) VerifyReceipts() (receipts.Report, error) {
	log, err := b.registry.OpenLedger()
	if err != nil {
		return receipts.Report{}, err
	}
	return log.Verify()
}
