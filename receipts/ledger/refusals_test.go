package ledger

import (
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/errtest"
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

// Otherwise the refused call could run once the clock had caught up.
func TestARefusalLosesToAPostdatedApproval(t *testing.T) {
	l, call := open(t, t.TempDir()), completed("asked")
	call.CallDigest, call.ScopeDigest = callDigest, scopeDigest
	give := func(method string, covers digest.Digest, at time.Time) string {
		approval := receipts.StoredApproval{Method: method, Covers: covers, ReceiptID: call.ID, CreatedAt: at, ExpiresAt: at.Add(time.Hour)}
		return errtest.Value(l.Approve(approval))(t).ID
	}
	errtest.Value(l.Revoke(give(receipts.BySingle, callDigest, time.Now()), "ann"))(t)
	postdated := give(receipts.ByStanding, scopeDigest, time.Now().Add(24*time.Hour))
	wantFault(t, l.Refuse(call, receipts.Refusal{ReceiptID: call.ID}), fault.Conflict, "already approved")
	errtest.Value(l.Revoke(postdated, "ann"))(t)
	must(t, l.Refuse(call, receipts.Refusal{ReceiptID: call.ID}))
}
