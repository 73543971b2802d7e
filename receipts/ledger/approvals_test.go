package ledger

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

var callDigest, scopeDigest = digest.FromString("call"), digest.FromString("scope")

func approve(t *testing.T, l *Ledger, method string, from, until time.Duration) *Approval {
	t.Helper()
	covers := map[string]digest.Digest{receipts.BySingle: callDigest, receipts.ByStanding: scopeDigest}[method]
	approval, err := l.Approve(receipts.StoredApproval{
		Method: method, Approver: "ann", Covers: covers, ReceiptID: receipts.NewID(),
		CreatedAt: time.Now().Add(from), ExpiresAt: time.Now().Add(until),
	})
	must(t, err)
	return approval
}

func under(approval *Approval) *receipts.Receipt {
	intent := interrupted(receipts.NewID())
	intent.CallDigest, intent.ScopeDigest = callDigest, scopeDigest
	intent.Approval = &receipts.Approval{Approver: approval.Approver, Method: approval.Method, ID: approval.ID}
	return intent
}

func TestBeginSettlesWhetherAnApprovalCounts(t *testing.T) {
	l := open(t, t.TempDir())
	single, standing := approve(t, l, receipts.BySingle, 0, time.Hour), approve(t, l, receipts.ByStanding, 0, time.Hour)

	other := under(single)
	other.CallDigest = scopeDigest
	wantFault(t, l.Begin(other), fault.ApprovalRequired, "for another call")
	must(t, l.Begin(under(single)))
	wantFault(t, l.Begin(under(single)), fault.ApprovalRequired, "is spent")

	must(t, l.Begin(under(standing)))
	must(t, l.Begin(under(standing)))
	for range 2 {
		_, err := l.Revoke(strings.ToUpper(standing.ID[:12]), "bob")
		must(t, err)
	}
	wantFault(t, l.Begin(under(standing)), fault.ApprovalRequired, "is revoked")

	wantFault(t, l.Begin(under(approve(t, l, receipts.BySingle, -time.Hour, 0))), fault.ApprovalRequired, "is expired")
	madeBeforeTheClockWentBack := approve(t, l, receipts.BySingle, time.Hour, 2*time.Hour)
	wantFault(t, l.Begin(under(madeBeforeTheClockWentBack)), fault.ApprovalRequired, "is postdated")

	active, err := l.Covering(callDigest)
	must(t, err)
	all, err := l.Approvals(true)
	must(t, err)
	if len(active) != 0 || len(all) != 4 {
		t.Errorf("%d active of %d", len(active), len(all))
	}
	wantRecords(t, l, 6)
}

func TestARepeatedApprovalAllowsNoSecondRun(t *testing.T) {
	l := open(t, t.TempDir())
	first := approve(t, l, receipts.BySingle, 0, time.Hour)
	again, err := l.Approve(first.StoredApproval)
	must(t, err)
	if again.ID != first.ID {
		t.Errorf("the retry gave a new approval, %s", again.ID)
	}
	must(t, l.Begin(under(first)))
	_, err = l.Approve(first.StoredApproval)
	wantFault(t, err, fault.Conflict, "it has run")
}

func TestEditedApprovalIsNotHonoured(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir)
	approval := approve(t, l, receipts.BySingle, 0, time.Hour)
	edit(t, dir, `UPDATE records SET record = replace(record, '"ann"', '"bob"')`)
	_, err := l.Covering(callDigest)
	wantFault(t, err, fault.Integrity, "not what was signed")
	wantFault(t, l.Begin(under(approval)), fault.Integrity, "not what was signed")
}

func TestKeyIsClaimedOnceForEachActor(t *testing.T) {
	l := open(t, t.TempDir())
	keyed := func(intent *receipts.Receipt, actor string) *receipts.Receipt {
		intent.Actor, intent.Idempotency = actor, &receipts.Idempotency{Key: "k", RequestDigest: callDigest}
		return intent
	}
	spent := approve(t, l, receipts.BySingle, 0, time.Hour)
	must(t, l.Begin(under(spent)))
	wantFault(t, l.Begin(keyed(under(spent), "ann")), fault.ApprovalRequired, "is spent")

	must(t, l.Begin(keyed(interrupted("first"), "ann")))
	must(t, l.Begin(keyed(interrupted("other"), "bob")))
	if err := l.Begin(keyed(interrupted("second"), "ann")); !errors.Is(err, ErrClaimed) {
		t.Errorf("a second claim: %v", err)
	}
	if claim, err := l.Claim("ann", "k"); err != nil || claim.ReceiptID != "first" {
		t.Errorf("got %+v, %v", claim, err)
	}
}

func TestReconcile(t *testing.T) {
	l := open(t, t.TempDir())
	must(t, errors.Join(l.Append(completed("done")), l.Append(interrupted("lost"))))
	_, err := l.Reconcile(receipts.Reconciliation{ReceiptID: "done", State: receipts.Failed})
	wantFault(t, err, fault.Conflict, "only an unknown one")
	_, err = l.Reconcile(receipts.Reconciliation{ReceiptID: "lo", State: receipts.Completed})
	must(t, err)
	_, err = l.Reconcile(receipts.Reconciliation{ReceiptID: "lost", State: receipts.Failed})
	wantFault(t, err, fault.Conflict, "already been reconciled")

	entries, err := listAll(l, Query{})
	must(t, err)
	if lost := entries[0]; len(entries) != 2 || lost.Receipt.State != receipts.Unknown || lost.Reconciliation.State != receipts.Completed {
		t.Errorf("got %+v", lost)
	}
}
