package broker

import (
	"cmp"
	"time"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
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

// RefuseRequest is a no to a call that asked for approval.
type RefuseRequest struct {
	ReceiptID, Note string
	// Approver is the local user by default. The caller vouches for any other.
	Approver string
}

// Refuse signs a refusal, if policy would let the approver approve. The receipt can
// then no longer be approved, though its actor may ask again.
func (b *Broker) Refuse(request RefuseRequest) (*receipts.Refusal, error) {
	if err := checkNote(request.Note); err != nil {
		return nil, err
	}
	return b.registry.RefuseApproval(request.ReceiptID, request.Approver, request.Note)
}

func checkNote(note string) error {
	const mostBytes = 4096
	if len(note) > mostBytes {
		return fault.New(fault.Usage, "the note is over %d bytes", mostBytes).WithHint("shorten it, and say where the rest is kept")
	}
	return nil
}

// Approvals lists the active and postdated approvals, or all, newest first.
func (b *Broker) Approvals(all bool) ([]*Approval, error) {
	log, err := b.auditLog()
	if err != nil {
		return nil, err
	}
	return log.Approvals(all)
}

// Revoke ends an approval, by the start of its id. A run that has begun goes on.
// Policy is not asked, since this only takes authority away. The actor is the local user
// if it is empty, and the caller vouches for any other.
func (b *Broker) Revoke(idPrefix, actor string) (*Approval, error) {
	log, err := b.registry.OpenLedger()
	if err != nil {
		return nil, err
	}
	return log.Revoke(idPrefix, cmp.Or(actor, b.actor))
}
