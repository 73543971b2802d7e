package ledger

import (
	"database/sql"

	"github.com/capbroker/capbroker/receipts"
)

// AppendAll adds receipts that have no intents, all or none, with one sync.
func (l *Ledger) AppendAll(batch []*receipts.Receipt) error {
	return l.writeFacts(func(tx *sql.Tx, h *head) error {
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
