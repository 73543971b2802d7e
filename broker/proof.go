package broker

import (
	"context"
	"io"

	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// VerifyReceipts checks the whole log as it stands, and changes nothing. A
// broken log is a fault.Integrity that names its first bad record. trust has keys and
// checkpoints that were kept elsewhere. If it has no keys, the log's own is trusted.
func (b *Broker) VerifyReceipts(ctx context.Context, trust receipts.Trust) (receipts.Report, error) {
	if err := b.registry.MayAudit(b.actor); err != nil {
		return receipts.Report{}, err
	}
	log, err := b.registry.OpenLedger()
	if err != nil {
		return receipts.Report{}, err
	}
	report, err := log.VerifyAgainst(ctx, trust)
	if err == nil {
		err = trust.CheckAllCompared(report)
	}
	if err != nil {
		return receipts.Report{}, err
	}
	return report, nil
}

// Checkpoint is the log's newest, for keeping elsewhere. It tells only the log's
// name and size, so policy is not asked.
func (b *Broker) Checkpoint() (receipts.Checkpoint, error) {
	log, err := b.registry.Ledger()
	if err != nil {
		return receipts.Checkpoint{}, err
	}
	return log.Checkpoint()
}

// PublicKeys returns the log's key in force, and then those retired, newest first.
func (b *Broker) PublicKeys() ([]ledger.PublicKey, error) {
	log, err := b.registry.OpenLedger()
	if err != nil {
		return nil, err
	}
	return log.PublicKeys()
}

// RotateKey gives the log a new signing key, in the local user's name.
func (b *Broker) RotateKey() (receipts.KeyRotation, error) {
	log, err := b.auditLog()
	if err != nil {
		return receipts.KeyRotation{}, err
	}
	return log.RotateKey(b.actor)
}

// ProveReceipt finds a receipt by the start of its id, and proves that it is in the log.
func (b *Broker) ProveReceipt(idPrefix string) (receipts.Proof, error) {
	log, err := b.auditLog()
	if err != nil {
		return receipts.Proof{}, err
	}
	return log.Prove(idPrefix)
}

// AttestReceipt returns a receipt and its proof as a DSSE in-toto attestation.
func (b *Broker) AttestReceipt(idPrefix string) ([]byte, error) {
	log, err := b.auditLog()
	if err != nil {
		return nil, err
	}
	return log.Attest(idPrefix)
}

// ExportBundle writes the whole log, for receipts.Verify to check anywhere.
func (b *Broker) ExportBundle(ctx context.Context, to io.Writer) (receipts.Report, error) {
	log, err := b.auditLog()
	if err != nil {
		return receipts.Report{}, err
	}
	return log.Export(ctx, to)
}
