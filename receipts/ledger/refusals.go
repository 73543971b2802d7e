package ledger

import (
	"cmp"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Verdict is what came of a call that asked for approval. It has neither field while the call waits.
type Verdict struct {
	// Approval was given for this receipt, or else is active and was since given for the same call.
	Approval *Approval         `json:"approval,omitempty"`
	Refusal  *receipts.Refusal `json:"refusal,omitempty"`
}

// Verdict finds the answer to a call that was rejected for want of approval.
func (l *Ledger) Verdict(call *receipts.Receipt) (verdict Verdict, err error) {
	if verdict.Refusal, err = l.Refusal(call.ID); err == nil {
		verdict.Approval, err = l.approvalOf(l.db, call)
	}
	return verdict, l.explain(err)
}

// Refusal returns nil unless the receipt with exactly this id has been refused.
func (l *Ledger) Refusal(receiptID string) (*receipts.Refusal, error) {
	refusal, err := readFact[receipts.Refusal](l, receipts.KindRefusal, receiptID)
	return refusal, l.explain(err)
}

// approvalOf prefers one that is active, or will be. It passes over one that is older than the call,
// which policy evidently no longer honours.
func (l *Ledger) approvalOf(in querier, call *receipts.Receipt) (best *Approval, _ error) {
	for _, covers := range []digest.Digest{call.CallDigest, call.ScopeDigest} {
		if covers.Validate() != nil {
			continue
		}
		found, err := l.approvals(in, covers.Encoded()[:coversPrefix], func(a *Approval) bool {
			return a.Covers == covers && (a.ReceiptID == call.ID || a.State == Active && a.CreatedAt.After(call.StartedAt))
		})
		if err != nil {
			return nil, err
		}
		for _, approval := range found {
			if best == nil || best.State != Active && Outstanding(approval.State) {
				best = approval
			}
		}
	}
	return best, nil
}

// Refuse appends a refusal of a call, once. It fails if an approval has let the call run, or would.
func (l *Ledger) Refuse(call *receipts.Receipt, refusal receipts.Refusal) error {
	return l.writeFacts(func(tx querier, h *head) error {
		if done, err := hasFact(tx, receipts.KindRefusal, call.ID); done || err != nil {
			return cmp.Or[error](err, fault.New(fault.Conflict, "call %s has already been refused", call.ID))
		}
		approval, err := l.approvalOf(tx, call)
		if err != nil {
			return err
		}
		switch {
		case approval == nil:
		case Outstanding(approval.State):
			return fault.New(fault.Conflict, "%s has already approved call %s", approval.Approver, call.ID).WithHint("revoke the approval %s first", approval.ID)
		case approval.State == Spent:
			return fault.New(fault.Conflict, "%s approved call %s, and it has run", approval.Approver, call.ID).WithHint("a forbid in policy stops the next one")
		}
		return l.appendFact(tx, h, receipts.KindRefusal, call.ID, refusal)
	})
}
