package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/receipts"
)

// keeper has written one record, and merges its journal only when it must.
func keeper(t *testing.T, dir string) *Ledger {
	t.Helper()
	l := open(t, dir)
	l.KeepJournal()
	l.merging = time.AfterFunc(time.Hour, func() {})
	must(t, l.Append(completed(receipts.NewID())))
	return l
}

func serve(l *Ledger) (id string, _ error) {
	id = l.NewID()
	if err := l.Begin(interrupted(id)); err != nil {
		return id, err
	}
	return id, l.Append(completed(id))
}

// journaled makes a run, and checks that only the journal has it.
func journaled(t *testing.T, l *Ledger) string {
	t.Helper()
	before := len(storedRows(t, l))
	id, err := serve(l)
	if must(t, err); len(storedRows(t, l)) != before {
		t.Fatal("the run did not use the journal")
	}
	return id
}

// crashed is the folder of a server that died with a receipt and an intent in its journal.
func crashed(t *testing.T) (dir, acknowledged, launched string) {
	t.Helper()
	l := keeper(t, t.TempDir())
	acknowledged, launched = journaled(t, l), l.NewID()
	must(t, l.Begin(interrupted(launched)))
	return copyLog(t, l.dir), acknowledged, launched
}

func TestEveryReaderSeesWhatTheJournalHolds(t *testing.T) {
	t.Parallel()
	writer := keeper(t, t.TempDir())
	size := int64(1)
	for name, count := range map[string]func(l *Ledger, id string) (int64, error){
		"Size": func(l *Ledger, _ string) (int64, error) { return l.Size() },
		"Get": func(l *Ledger, id string) (int64, error) {
			entry, err := l.Get(id)
			if err != nil {
				return 0, err
			}
			return entry.Index + 1, nil
		},
		"Prove": func(l *Ledger, id string) (int64, error) { p, err := l.Prove(id); return p.Index + 1, err },
		"List":  func(l *Ledger, _ string) (int64, error) { all, err := listAll(l, Query{}); return int64(len(all)), err },
		"a query": func(l *Ledger, _ string) (int64, error) {
			all, err := listAll(l, Query{Owner: "local:zoë"})
			return int64(len(all)), err
		},
		"From":       func(l *Ledger, _ string) (int64, error) { all, err := l.From(0); return int64(len(all)), err },
		"Checkpoint": func(l *Ledger, _ string) (int64, error) { c, err := l.Checkpoint(); return c.Size, err },
		"Verify":     func(l *Ledger, _ string) (int64, error) { r, err := l.Verify(); return r.Records, err },
		"Export": func(l *Ledger, _ string) (int64, error) {
			r, err := l.Export(t.Context(), io.Discard)
			return r.Records, err
		},
	} {
		for _, reader := range []*Ledger{open(t, writer.dir), writer} {
			must(t, writer.Append(completed(receipts.NewID()))) // which takes the journal back
			id := journaled(t, writer)
			size += 2
			if got, err := count(reader, id); got != size || err != nil {
				t.Errorf("%s sees %d records of %d: %v", name, got, size, err)
			}
		}
	}
}

func TestAJournalIsMergedByItself(t *testing.T) {
	t.Parallel()
	l := keeper(t, t.TempDir())
	l.merging = nil
	errtest.Value(serve(l))(t)
	for deadline := time.Now().Add(30 * time.Second); len(storedRows(t, l)) < 2; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the receipt stays in the journal")
		}
	}
}

func TestAJournalOutlivesItsKeeper(t *testing.T) {
	t.Parallel()
	dir, acknowledged, launched := crashed(t)
	stale := readFile(t, dir, journalFile)
	l := open(t, dir)
	wantRecovered(t, l, launched)
	if entry, err := l.Get(acknowledged); err != nil || entry.Receipt.State != receipts.Completed {
		t.Fatalf("got %+v, %v", entry, err)
	}
	// A power cut can undo the emptying.
	writeFile(t, dir, journalFile, stale)
	wantRecovered(t, l)
	wantRecords(t, l, 3)
}

func TestNothingAfterADamagedEntryIsMerged(t *testing.T) {
	t.Parallel()
	source, _, _ := crashed(t)
	whole := readFile(t, source, journalFile)
	receipt, last := bytes.Index(whole, []byte(`{"format"`)), bytes.LastIndex(whole, []byte(intentEntry))
	// The first run's intent, its receipt, and the second run's intent.
	for at, want := range map[int]string{
		firstEntry: "", firstEntry + 40: "", receipt - 1: "unknown", receipt - 9: "", receipt + 500: "unknown", last + 500: "completed",
	} {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x40
		for _, damaged := range [][]byte{flipped, whole[:at]} {
			dir := copyLog(t, source)
			writeFile(t, dir, journalFile, damaged)
			l := open(t, dir)
			errtest.Value(l.Recover())(t)
			entries, got := errtest.Value(listAll(l, Query{}))(t), ""
			for _, entry := range entries[:len(entries)-1] {
				got += string(entry.Receipt.State)
			}
			if wantRecords(t, l, len(entries)); got != want {
				t.Errorf("with damage at %d, the runs are %q, not %q", at, got, want)
			}
		}
	}
}

func TestAKeeperSeesAnothersRevocationAtOnce(t *testing.T) {
	t.Parallel()
	server := keeper(t, t.TempDir())
	for i, revoker := range []*Ledger{open(t, server.dir), server} {
		approval := approve(t, server, receipts.ByStanding, 0, time.Hour)
		token := receipts.Token{ID: fmt.Sprint(i), Name: "bot", Role: "agent", CreatedAt: time.Now(), ExpiresAt: time.Now().Add(time.Hour)}
		must(t, server.AddToken(token))
		standing := func() string {
			intent := under(approval)
			intent.ID = server.NewID()
			covering, state := errtest.Value(server.Covering(scopeDigest))(t), errtest.Value(server.TokenState(token))(t)
			return fmt.Sprint(len(covering), " ", state, " ", server.Begin(intent) == nil)
		}
		for range 2 {
			if got := standing(); got != "1 active true" {
				t.Fatalf("before: %s", got)
			}
		}
		errtest.Value(revoker.Revoke(approval.ID, "ann"))(t)
		errtest.Value(revoker.RevokeTokens(token.ID, "ann"))(t)
		for range 2 {
			if got := standing(); got != "0 revoked false" {
				t.Errorf("after: %s", got)
			}
			errtest.Value(serve(server))(t)
		}
	}
}

func TestAKeeperRecordsItsPolicyAgainAfterAnothers(t *testing.T) {
	t.Parallel()
	server := keeper(t, t.TempDir())
	for _, l := range []*Ledger{server, server, open(t, server.dir), server, server} {
		text := fmt.Sprint(l == server)
		must(t, l.RecordPolicy(digest.FromString(text), "", []byte(text)))
	}
	wantRecords(t, server, 4)
}

func TestWhatTheJournalCannotTakeGoesToTheDatabase(t *testing.T) {
	t.Parallel()
	l := keeper(t, t.TempDir())
	single := approve(t, l, receipts.BySingle, 0, time.Hour)
	once := func(prepare func(*receipts.Receipt)) error {
		intent := interrupted(l.NewID())
		prepare(intent)
		return l.Begin(intent)
	}
	spend := func(r *receipts.Receipt) { r.CallDigest, r.Approval = callDigest, under(single).Approval }
	claim := func(r *receipts.Receipt) { r.Idempotency = &receipts.Idempotency{Key: "k"} }
	must(t, once(spend), once(claim))
	wantFault(t, once(spend), fault.ApprovalRequired, "is spent")
	if err := once(claim); !errors.Is(err, ErrClaimed) {
		t.Errorf("a key was claimed twice: %v", err)
	}

	errtest.Value(serve(l))(t)
	wantFault(t, l.Begin(interrupted(journaled(t, l))), fault.Usage, "already in the log")
	for _, size := range []int{journalBytes / 3, journalBytes / 3, journalBytes / 3, 2 * journalBytes} {
		large := completed(l.NewID())
		large.Error = strings.Repeat("x", size)
		must(t, l.Begin(interrupted(large.ID)), l.Append(large))
	}
	if size := len(readFile(t, l.dir, journalFile)); size != journalBytes {
		t.Errorf("the journal has grown to %d bytes", size)
	}
	wantRecords(t, l, 10)
}

func TestAKeeperLaunchesNothingOnALogThatWasAlteredBehindIt(t *testing.T) {
	t.Parallel()
	l := keeper(t, t.TempDir())
	journaled(t, l)
	edit(t, l.dir, "DELETE FROM records")
	wantFault(t, l.Begin(interrupted(l.NewID())), fault.Integrity, "record 0")
}

func TestOnlyAJournalRaisesTheFormat(t *testing.T) {
	t.Parallel()
	l := open(t, closedLog(t, 1))
	errtest.Value(serve(l))(t)
	before := errtest.Value(l.checkFormat(l.db))(t)
	keeper(t, l.dir)
	if after := errtest.Value(l.checkFormat(l.db))(t); before != 1 || after != 2 {
		t.Errorf("the format went from %d to %d", before, after)
	}
}

func TestKeepersAndOthersShareALog(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	all := []*Ledger{keeper(t, dir), keeper(t, dir), open(t, dir)}
	all[0].merging = nil
	const workers, steps = 6, 40
	var working sync.WaitGroup
	for worker := range workers {
		working.Go(func() {
			random := rand.New(rand.NewPCG(7, uint64(worker)))
			for range steps {
				l := all[max(0, random.IntN(8)-5)]
				l.Wake()
				id, err := serve(l)
				switch other := all[random.IntN(len(all))]; {
				case err != nil:
				case random.IntN(40) == 0:
					_, err = other.RotateKey("ann")
				case random.IntN(6) == 0:
					_, err = other.Get(id)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	working.Wait()
	wantRecovered(t, all[2])
	errtest.Value(all[2].Verify())(t)
	if entries, err := listAll(all[2], Query{}); err != nil || len(entries) != 2+workers*steps {
		t.Errorf("%d receipts: %v", len(entries), err)
	}
}

func TestWakeNeverDelaysASlowDisk(t *testing.T) {
	t.Parallel()
	l := keeper(t, t.TempDir())
	for _, quick := range []bool{false, true} {
		longAgo := new(time.Now().Add(-time.Second))
		l.syncs.began.Store(longAgo)
		l.syncs.quick.Store(quick)
		if l.Wake(); l.syncs.began.Load() == longAgo == quick {
			t.Errorf("quick is %t, and so is its being left asleep", quick)
		}
	}
}

// The first sync may end between Wake's look at its time and at its speed.
func TestWakeMayMeetTheFirstSync(t *testing.T) {
	t.Parallel()
	l := keeper(t, t.TempDir())
	l.syncs.quick.Store(true)
	if l.Wake(); l.syncs.began.Load() != nil {
		t.Error("a disk that is in use was woken")
	}
}
