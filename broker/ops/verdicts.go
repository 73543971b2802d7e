package ops

import (
	"context"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/receipts"
)

// RefuseRequest is the request of refuse. Its approver is the caller.
type RefuseRequest struct {
	ID   string `json:"id"`
	Note string `json:"note,omitempty"`
}

// RevokeRequest is the request of revoke.
type RevokeRequest struct {
	ApprovalID string `json:"approvalId"`
}

func (s session) refuse(_ context.Context, request RefuseRequest) (*receipts.Refusal, error) {
	return s.broker.Refuse(broker.RefuseRequest{ReceiptID: request.ID, Note: request.Note, Approver: s.Actor})
}

// revoke finds an approval by the start of its id and shows it, which is to read the log.
func (s session) revoke(_ context.Context, request RevokeRequest) (*broker.Approval, error) {
	if _, err := s.log(); err != nil {
		return nil, err
	}
	return s.broker.Revoke(request.ApprovalID, s.Actor)
}
