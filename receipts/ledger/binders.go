package ledger

import (
	"database/sql"

	"github.com/capbroker/capbroker/receipts"
)

// RecordBinderChange appends the addition or removal of a binder.
func (l *Ledger) RecordBinderChange(change receipts.BinderChange) error {
	return l.writeFacts(func(tx *sql.Tx, h *head) error {
		return l.appendFact(tx, h, receipts.KindBinderChange, receipts.NewID(), change)
	})
}
