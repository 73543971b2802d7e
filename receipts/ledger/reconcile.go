package ledger

import (
	"cmp"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Reconcile appends the established outcome of an unknown run, once. Its receipt
// stays as it is.
func (l *Ledger) Reconcile(outcome receipts.Reconciliation) (*Entry, error) {
	if outcome.State != receipts.Completed && outcome.State != receipts.Failed {
		return nil, fault.New(fault.Usage, "an outcome is completed or failed, not %q", outcome.State)
	}
	entry, err := l.Get(outcome.ReceiptID)
	if err != nil {
		return nil, err
	}
	outcome.ReceiptID = entry.Receipt.ID
	if entry.Receipt.State != receipts.Unknown {
		return nil, fault.New(fault.Conflict, "run %s is %s, and only an unknown one can be reconciled", outcome.ReceiptID, entry.Receipt.State)
	}
	err = l.writeFacts(func(tx querier, h *head) error {
		if done, err := hasFact(tx, receipts.KindReconciliation, outcome.ReceiptID); done || err != nil {
			return cmp.Or[error](err, fault.New(fault.Conflict, "run %s has already been reconciled", outcome.ReceiptID).
				WithHint("`cap receipts show` gives the outcome"))
		}
		return l.appendFact(tx, h, receipts.KindReconciliation, outcome.ReceiptID, outcome)
	})
	if err != nil {
		return nil, err
	}
	entry.Reconciliation = &outcome
	return entry, nil
}
