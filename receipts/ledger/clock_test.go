package ledger

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/filelock"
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

func TestWhatWasMadeWhileTheClockRanAheadIsListedUntilItIsEnded(t *testing.T) {
	dir, covers := t.TempDir(), digest.FromString("call")
	approve := func(t *testing.T, l *Ledger, call string) *Approval {
		now := time.Now().UTC()
		approval, err := l.Approve(receipts.StoredApproval{Method: receipts.BySingle, Covers: covers, ReceiptID: call, CreatedAt: now, ExpiresAt: now.Add(time.Hour)})
		must(t, err)
		return approval
	}
	const year = 365 * 24 * time.Hour
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(year)
		l, now := open(t, dir), time.Now().UTC()
		must(t, l.AddToken(receipts.Token{ID: "t", Name: "bot", CreatedAt: now, ExpiresAt: now.Add(time.Hour)}))
		approve(t, l, "revoked")
		approve(t, l, "repeated")
	})
	synctest.Test(t, func(t *testing.T) {
		l := open(t, dir)
		tokens, err := l.Tokens("")
		must(t, err)
		listed, err := l.Approvals(false)
		must(t, err)
		counting, err := l.Covering(covers)
		if err != nil || tokens[0].State != Postdated || len(listed) != 2 || listed[0].State != Postdated || len(counting) > 0 {
			t.Fatalf("the token is %s; %d approvals are listed, and %d count (%v)", tokens[0].State, len(listed), len(counting), err)
		}
		for _, approval := range listed {
			if approval.ReceiptID == "revoked" {
				_, err = l.Revoke(approval.ID, "kim")
				must(t, err)
			}
		}
		if again := approve(t, l, "repeated"); again.State != Active {
			t.Errorf("a new approval is %s", again.State)
		}
		time.Sleep(year)
		if counting, err = l.Covering(covers); err != nil || len(counting) > 0 {
			t.Errorf("a year later, %d approvals count (%v)", len(counting), err)
		}
	})
}

func TestAReaderDoesNotBelieveAHalfWrittenCountFile(t *testing.T) {
	l, now := open(t, t.TempDir()), time.Now().UTC()
	token := receipts.Token{ID: "t", Name: "bot", CreatedAt: now, ExpiresAt: now.Add(time.Hour)}
	must(t, l.AddToken(token))
	whole, err := os.ReadFile(l.path(countFile))
	must(t, err)
	// As when a carry has reached a high digit of the time, and the low ones are still the old.
	torn := slices.Clone(whole)
	torn[bytes.IndexByte(torn, ' ')+7]++

	writer, err := lockFolder(l.dir)
	must(t, err)
	must(t, os.WriteFile(l.path(countFile), torn, 0o600))
	written := make(chan error)
	time.AfterFunc(50*time.Millisecond, func() {
		err := os.WriteFile(l.path(countFile), whole, 0o600)
		filelock.Release(writer)
		written <- err
	})
	state, err := l.TokenState(token)
	must(t, cmp.Or(<-written, err))
	if state != Active {
		t.Errorf("the token is %s", state)
	}

	// A whole file is read with no lock, so this would otherwise wait and fail.
	writer, err = lockFolder(l.dir)
	must(t, err)
	defer filelock.Release(writer)
	_, err = l.TokenState(token)
	must(t, err)
}
