package ledger

import (
	"testing"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// The approver has read the call, and found it open, before the other process writes.
func TestAnApprovalLosesToARefusalByAnotherProcess(t *testing.T) {
	dir := t.TempDir()
	approver, refuser, call := open(t, dir), open(t, dir), completed("asked")
	must(t, refuser.Refuse(call, receipts.Refusal{ReceiptID: call.ID}))
	_, err := approver.Approve(receipts.StoredApproval{Method: receipts.BySingle, Covers: callDigest, ReceiptID: call.ID})
	wantFault(t, err, fault.Conflict, "been refused")
	wantRecords(t, approver, 1)
}
