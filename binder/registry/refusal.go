package registry

import (
	"cmp"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// RefuseApproval signs a no to a call that asked for one. Policy must let the approver
// give the least that a yes could be, so nobody closes what is not theirs to decide.
func (r *Registry) RefuseApproval(receiptID, approver, note string) (*receipts.Refusal, error) {
	refused, err := r.Refused(receiptID)
	if err != nil {
		return nil, err
	}
	call := refused.Receipt
	decision, err := r.mayApprove(approver, receipts.BySingle, 1, call)
	if err = cmp.Or(err, decision.Err()); err != nil {
		return nil, err
	}
	log, err := r.OpenLedger()
	if err != nil {
		return nil, err
	}
	refusal := &receipts.Refusal{ReceiptID: call.ID, Approver: r.actor(approver).Name, Note: note, At: time.Now().UTC()}
	if err := log.Refuse(call, *refusal); err != nil {
		return nil, err
	}
	r.pending().Forget(call.ID)
	return refusal, nil
}

// stillOpen fails for a call that an approver has refused.
func stillOpen(log *ledger.Ledger, receiptID string) error {
	refusal, err := log.Refusal(receiptID)
	if refusal == nil {
		return err
	}
	return fault.New(fault.Conflict, "%s has refused call %s", refusal.Approver, receiptID).WithHint("if that was a mistake, have the call made again and approve the new receipt")
}
