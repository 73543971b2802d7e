package ledger

import (
	"github.com/capbroker/capbroker/receipts"
)

// RecordInstallation appends an installation.
func (l *Ledger) RecordInstallation(installation receipts.Installation) error {
	return l.writeFacts(func(tx querier, h *head) error {
		return l.appendFact(tx, h, receipts.KindInstallation, receipts.NewID(), installation)
	})
}
