package broker

import (
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// RefuseRequest is a no to a call that asked for approval.
type RefuseRequest struct {
	ReceiptID, Note string
	// Approver is the local user by default. The caller vouches for any other.
	Approver string
}

// Refuse signs a refusal, if policy would let the approver approve. The receipt can
// then no longer be approved, though its actor may ask again.
func (b *Broker) Refuse(request RefuseRequest) (*receipts.Refusal, error) {
	const mostNoteBytes = 4096
	if len(request.Note) > mostNoteBytes {
		return nil, fault.New(fault.Usage, "the note is over %d bytes", mostNoteBytes).WithHint("shorten it")
	}
	return b.registry.RefuseApproval(request.ReceiptID, request.Approver, request.Note)
}

// Log is for what an auditor reads besides receipts: approvals, proofs and exports.
func (a *Audit) Log() *ledger.Ledger { return a.log }
