package ledger

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/receipts"
)

// A bubble's clock starts in the year 2000, and sleeping moves it on at once.
func TestAClockThatJumps(t *testing.T) {
	dir, covers, began := t.TempDir(), digest.FromString("call"), time.Now().UTC()
	before := open(t, dir)
	_, err := before.Approve(receipts.StoredApproval{
		Method: receipts.ByStanding, Covers: covers, CreatedAt: began, ExpiresAt: began.Add(time.Hour),
	})
	must(t, err)
	must(t, before.Close())

	synctest.Test(t, func(t *testing.T) {
		l := open(t, dir)
		for _, jump := range []struct {
			to     time.Time
			active int
		}{{time.Now(), 0}, {began, 1}, {began.AddDate(30, 0, 0), 0}} {
			time.Sleep(time.Until(jump.to))
			active, err := l.Covering(covers)
			must(t, err)
			r := completed(receipts.NewID())
			r.StartedAt = began
			r.Conclude(receipts.Completed, "", time.Now())
			must(t, l.Append(r))
			if len(active) != jump.active || r.EndedAt.Before(r.StartedAt) {
				t.Errorf("at %v, %d approvals count, and a run that began at %v ends at %v", jump.to, len(active), began, r.EndedAt)
			}
		}
		wantRecords(t, l, 4)
	})
}
