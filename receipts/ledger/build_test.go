package ledger

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts/ledger/internal/postings"
)

// Pages are checked apart, so each edge of one is tried.
func TestABuildOfSeveralPagesNamesTheBadRecord(t *testing.T) {
	t.Parallel()
	const size = 2*pageRows + 3
	l := open(t, t.TempDir())
	grow(t, l, rand.New(rand.NewPCG(7, 10)), size)
	rows := storedRows(t, l)
	s, err := l.locate(l.db, stretch{0, size})
	must(t, err)
	run := func(statement string, args ...any) {
		_, err := l.db.Exec(statement, args...)
		must(t, err)
	}
	index := func() ([]byte, error) {
		into := postings.NewBuilder(s.Layout)
		err := l.indexRecords(t.Context(), l.db, s, 0, into)
		return into.Encode(), err
	}
	genuine, err := index()
	must(t, err)
	for _, position := range []int{0, 1, pageRows - 1, pageRows, 2*pageRows - 1, 2 * pageRows, size - 2} {
		for _, statement := range []string{
			`UPDATE records SET record = replace(record, 'library', 'hidden-') WHERE position = ?`, `DELETE FROM records WHERE position = ?`,
		} {
			run(statement, position)
			_, err := index()
			wantFault(t, err, fault.Integrity, fmt.Sprintf("record %d of", position))
			r := rows[position]
			run(`REPLACE INTO records VALUES (?, ?, ?, ?)`, r.position, r.id, r.hashes, string(r.record))
		}
	}
	if again, err := index(); err != nil || !bytes.Equal(again, genuine) {
		t.Errorf("the same records give another segment, or %v", err)
	}
}

// The file is what the release with version 2 of the index made of these very records.
func TestAnIndexOfAnEarlierVersionIsReplaced(t *testing.T) {
	t.Parallel()
	l := open(t, copyLog(t, goldenLog))
	wantRecovered(t, l, "a5")
	all := grow(t, l, rand.New(rand.NewPCG(7, 11)), fanout)
	must(t, os.CopyFS(l.path(indexFolder), os.DirFS("testdata/index2")))
	old := indexFiles(t, l.dir)
	wantRecords(t, l, len(all)+6)
	wantBots(t, l, all)
	if now := indexFiles(t, l.dir); len(old) != 1 || len(now) != 1 || now[0] == old[0] {
		t.Errorf("the index was %v, and is %v", old, now)
	}
	wantRecords(t, l, len(all)+6)
}

func BenchmarkIndex50k(b *testing.B) {
	l := open(b, closedLog(b, 50_000))
	for b.Loop() {
		must(b, os.RemoveAll(filepath.Join(l.dir, indexFolder)))
		_, err := listAll(l, byBot())
		must(b, err)
	}
}
