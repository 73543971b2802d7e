package ledger

import (
	"github.com/capbroker/capbroker/receipts"
)

// RecordBinderChange appends the addition or removal of a binder.
func (l *Ledger) RecordBinderChange(change receipts.BinderChange) error {
	return l.writeFacts(func(tx querier, h *head) error {
		return l.appendFact(tx, h, receipts.KindBinderChange, receipts.NewID(), change)
	})
}
