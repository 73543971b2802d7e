package ledger

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger/internal/postings"
)

func indexFiles(t testing.TB, dir string) []string {
	files, err := filepath.Glob(filepath.Join(dir, indexFolder, "*"))
	must(t, err)
	return files
}

func byBot() Query { return Query{Filter: Filter{Actor: []string{"bot"}}} }

func wantBots(t *testing.T, l *Ledger, all []*receipts.Receipt) {
	t.Helper()
	got, err := listAll(l, byBot())
	if want := matching(all, byBot(), func(r *receipts.Receipt) bool { return r.Actor == "bot" }); err != nil || !slices.Equal(idsOf(got), want) {
		t.Errorf("it lists %v, %v; want %v", idsOf(got), err, want)
	}
}

func indexedLog(t *testing.T, random *rand.Rand) (*Ledger, []*receipts.Receipt) {
	t.Parallel()
	l := open(t, t.TempDir())
	all := grow(t, l, random, 3*fanout+2)
	wantBots(t, l, all)
	return l, all
}

func TestNoEditOfTheIndexChangesAnAnswerUnseen(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 3))
	l, all := indexedLog(t, random)
	files, refused := indexFiles(t, l.dir), 0
	for trial := range 100 {
		victim := random.IntN(len(files))
		genuine, other := readFile(t, files[victim]), readFile(t, files[(victim+1)%len(files)])
		edited, at := slices.Clone(genuine), random.IntN(len(genuine))
		switch trial % 6 {
		case 0:
			edited[at] ^= 1 << random.IntN(8)
		case 1:
			edited = edited[:at]
		case 2:
			edited = slices.Insert(edited, at, byte(random.IntN(256)))
		case 3:
			edited = slices.Delete(edited, at, at+1)
		case 4:
			edited = other
		case 5: // one block's offsets, for another's
			at = 8 * random.IntN(fieldCount)
			copy(edited[at:at+16], genuine[at+8:])
		}
		must(t, os.WriteFile(files[victim], edited, 0o600))
		q, holds := question(random)
		got, err := listAll(l, q)
		if want := matching(all, q, holds); err != nil {
			wantFault(t, err, fault.Integrity, files[victim])
			refused++
		} else if !slices.Equal(idsOf(got), want) {
			t.Fatalf("trial %d: %+v lists %v, want %v", trial, q, idsOf(got), want)
		}
		_, err = l.Verify()
		wantFault(t, err, fault.Integrity, files[victim])
		must(t, os.WriteFile(files[victim], genuine, 0o600))
	}
	if refused == 0 {
		t.Error("no query met an edit")
	}
}

func TestAWellFormedForgeryIsExposed(t *testing.T) {
	l, all := indexedLog(t, rand.New(rand.NewPCG(7, 4)))
	s, err := l.locate(l.db, stretch{0, fanout})
	must(t, err)
	planted := slices.IndexFunc(all, func(r *receipts.Receipt) bool { return r.Actor != "bot" })
	forgeries := map[string]func(*postings.Builder){
		"hide": func(*postings.Builder) {},
		"plant": func(b *postings.Builder) {
			must(t, l.indexRecords(t.Context(), l.db, s, 0, b))
			b.Add(byActor, "bot", planted)
		},
	}
	for name, forge := range forgeries {
		for _, key := range [][]byte{[]byte("a guess"), s.Key} {
			forged := postings.NewBuilder(postings.Layout{Records: fanout, Fields: fieldCount, Key: key})
			forge(forged)
			must(t, os.WriteFile(s.path, forged.Encode(), 0o600))
			// With the signing key a query is misled, which shows that the forgery is a good one.
			if _, err := listAll(l, byBot()); (err == nil) != slices.Equal(key, s.Key) {
				t.Errorf("%s: the listing ends with %v", name, err)
			}
			_, err := l.Verify()
			wantFault(t, err, fault.Integrity, "does not agree with those records")
		}
	}
	must(t, os.RemoveAll(l.path(indexFolder)))
	wantBots(t, l, all)
	wantRecords(t, l, len(all))
}

func TestAnEditedRecordIsNeitherIndexedNorListed(t *testing.T) {
	l, all := indexedLog(t, rand.New(rand.NewPCG(7, 5)))
	hidden := slices.IndexFunc(all, func(r *receipts.Receipt) bool { return r.Actor == "bot" })
	edit(t, l.dir, `UPDATE records SET record = replace(record, '"bot"', '"ann"') WHERE position = ?`, hidden)
	for range 2 {
		_, err := listAll(l, byBot())
		wantFault(t, err, fault.Integrity, "not what was signed")
		must(t, os.RemoveAll(l.path(indexFolder)))
	}
}

func TestAnIndexOfAnotherHistoryOrKeyIsNotUsed(t *testing.T) {
	t.Parallel()
	random, dir := rand.New(rand.NewPCG(7, 6)), closedLog(t, 0)
	l, restored := open(t, copyLog(t, dir)), open(t, dir)
	wantBots(t, l, grow(t, l, random, 2*fanout))
	must(t, os.CopyFS(restored.path(indexFolder), os.DirFS(l.path(indexFolder))))
	all := grow(t, restored, random, 2*fanout)
	wantBots(t, restored, all)
	rotate(t, restored)
	wantBots(t, restored, all)
	wantRecords(t, restored, len(all)+1)
	if files := indexFiles(t, dir); len(files) != 2 {
		t.Errorf("stale segments are left: %v", files)
	}
}

func TestQueriesNeedNotWriteAndWritersNeverIndex(t *testing.T) {
	t.Parallel()
	l := open(t, t.TempDir())
	all := grow(t, l, rand.New(rand.NewPCG(7, 7)), 3*fanout)
	must(t, runOnce(l.dir, "run", func() {}))
	l.readOnly = true
	if wantBots(t, l, all); l.has(indexFolder) {
		t.Fatal("there is an index")
	}
	l.readOnly = false
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := l.Summarize(cancelled, Filter{}, epoch()); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled summary ends with %v", err)
	}
	var readers sync.WaitGroup
	for range 4 {
		reader := open(t, l.dir)
		readers.Go(func() { wantBots(t, reader, all) })
	}
	readers.Wait()
	wantRecords(t, l, len(all)+1)
}
