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

// Each bubble starts at the same moment, so a new one is a clock that was set back.
func TestWhatHasExpiredStaysSoWhenTheClockGoesBack(t *testing.T) {
	dir := t.TempDir()
	at := func(elapsed time.Duration, act func(*testing.T, *Ledger)) {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(elapsed)
			act(t, open(t, dir))
		})
	}
	tokens := map[string]receipts.Token{}
	grant := func(name string, term time.Duration) func(*testing.T, *Ledger) {
		return func(t *testing.T, l *Ledger) {
			now := time.Now().UTC()
			tokens[name] = receipts.Token{ID: name, Name: name, CreatedAt: now, ExpiresAt: now.Add(term)}
			must(t, l.AddToken(tokens[name]))
			_, err := l.Approve(receipts.StoredApproval{Method: receipts.ByStanding, Covers: digest.FromString(name), CreatedAt: now, ExpiresAt: now.Add(term)})
			must(t, err)
		}
	}
	expect := func(name, want string) func(*testing.T, *Ledger) {
		return func(t *testing.T, l *Ledger) {
			state, err := l.TokenState(tokens[name])
			must(t, err)
			active, err := l.Covering(digest.FromString(name))
			if err != nil || state != want || (len(active) == 1) != (want == Active) {
				t.Errorf("at %v, token %s is %s and %d approvals count (%v); want %s", time.Now(), name, state, len(active), err, want)
			}
		}
	}
	run := func(t *testing.T, l *Ledger) { must(t, l.Append(completed(receipts.NewID()))) }

	at(0, grant("hour", time.Hour))
	at(0, grant("day", 24*time.Hour))
	at(2*time.Hour, run)
	at(time.Minute, run)
	at(time.Minute, expect("hour", Expired))
	at(time.Minute, expect("day", Active))

	at(100_000*time.Hour, run)
	at(0, grant("afterwards", time.Hour))
	at(time.Minute, expect("afterwards", Active))
	at(time.Minute, expect("day", Expired))

	at(2*time.Hour, expect("afterwards", Expired))
	at(time.Minute, expect("afterwards", Expired))
}
