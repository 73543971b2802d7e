package broker

import "github.com/capbroker/capbroker/receipts"

// VerifyReceipts checks the whole log as it stands, and changes nothing. A
// broken log is a fault.Integrity that names its first bad record.
func (b *Broker) VerifyReceipts() (receipts.Report, error) {
	if err := b.registry.MayAudit(b.actor); err != nil {
		return receipts.Report{}, err
	}
	log, err := b.registry.OpenLedger()
	if err != nil {
		return receipts.Report{}, err
	}
	return log.Verify()
}
