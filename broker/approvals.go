package broker

import (
	"cmp"
	"time"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/receipts/ledger"
)

type (
	// Refused is a call that was refused for want of approval, with its payload.
	Refused = registry.Refused
	// Approval is a stored approval as it stands.
	Approval = ledger.Approval
)

// Refused gives the exact call behind a receipt, for an approver to read.
func (b *Broker) Refused(receiptID string) (*Refused, error) { return b.registry.Refused(receiptID) }

// ApproveRequest is an approval of a refused call.
type ApproveRequest struct {
	ReceiptID string
	// Standing covers any arguments and input, any number of times. Otherwise it
	// covers that exact call, once.
	Standing bool
	// Lasts is an hour by default.
	Lasts time.Duration
	// Approver is the local user by default. The caller vouches for any other.
	Approver string
}

// Approve signs an approval, if policy lets the approver give it. The call must
// then be made again.
func (b *Broker) Approve(request ApproveRequest) (*Approval, error) {
	return b.registry.Approve(request.ReceiptID, request.Approver, request.Standing, cmp.Or(request.Lasts, time.Hour))
}

// Approvals lists the active approvals, or all, newest first.
func (b *Broker) Approvals(all bool) ([]*Approval, error) {
	log, err := b.auditLog()
	if err != nil {
		return nil, err
	}
	return log.Approvals(all)
}

// Revoke ends an approval, by the start of its id. A run that has begun goes on.
// Policy is not asked, since this only takes authority away.
func (b *Broker) Revoke(idPrefix string) (*Approval, error) { return b.RevokeAs(b.actor, idPrefix) }

// RevokeAs is Revoke in the name of an actor whom the caller vouches for.
func (b *Broker) RevokeAs(actor, idPrefix string) (*Approval, error) {
	log, err := b.registry.OpenLedger()
	if err != nil {
		return nil, err
	}
	return log.Revoke(idPrefix, actor)
}
