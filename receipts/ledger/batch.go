package ledger

import (
	"github.com/capbroker/capbroker/receipts"
)

// AppendAll adds receipts that have no intents, all or none, with one sync.
func (l *Ledger) AppendAll(batch []*receipts.Receipt) error {
	return l.writeFacts(func(tx querier, h *head) error {
		for _, r := range batch {
			payload, err := r.Canonical()
			if err == nil {
				err = l.appendReceipt(tx, h, r.ID, payload)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
