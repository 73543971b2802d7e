package ledger

import (
	"bytes"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/capbroker/capbroker/receipts"
)

// These files are what users have on disk. They are never made again: every
// release must pass with them as they are. The key signs nothing else.
const (
	goldenLog     = "testdata/format1"
	goldenRecords = "../testdata/format1"
)

func TestFormat1StillOpensVerifiesAndGrows(t *testing.T) {
	l := open(t, copyLog(t, goldenLog))
	report, err := l.Verify()
	must(t, err)
	if report.Key != string(readFile(t, goldenRecords, "public.key")) || report.Checkpoint != string(readFile(t, goldenRecords, "checkpoint")) {
		t.Errorf("the report is %+v", report)
	}
	wantRecovered(t, l, "a5")
	must(t, l.Append(completed("a6")))
	wantRecords(t, l, 7)
	if entries, err := listAll(l, Query{}); err != nil || len(entries) != 6 || entries[5].Receipt.Actor != "local:zoë" {
		t.Errorf("listed %d: %v", len(entries), err)
	}
}

func TestFormat1IsWhatIsWritten(t *testing.T) {
	l := open(t, copyLog(t, goldenLog))
	empty := head{key: l.key.Load()}
	must(t, empty.write(l.db))
	edit(t, l.dir, "DELETE FROM records; DELETE FROM intents")
	l.writeProgress(progress{})
	for _, id := range []string{"a0", "a1", "a2"} {
		must(t, l.Append(completed(id)))
	}
	appendOtherKind(t, l, "b3")
	must(t, l.Append(interrupted("a4")))

	var written []byte
	for _, r := range storedRows(t, l) {
		written = append(append(written, r.record...), '\n')
	}
	if want := readFile(t, goldenRecords, "records.ndjson"); !bytes.Equal(written, want) {
		t.Errorf("wrote\n%s\nwant\n%s", written, want)
	}
	if report, err := l.Verify(); report.Checkpoint != string(readFile(t, goldenRecords, "checkpoint")) {
		t.Errorf("the checkpoint is %q: %v", report.Checkpoint, err)
	}
}

func TestStoredHashesProveInclusion(t *testing.T) {
	l := open(t, closedLog(t, 21))
	report, err := l.Verify()
	must(t, err)
	root, err := tlog.ParseHash(report.Root)
	must(t, err)
	rows := storedRows(t, l)
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			hashes = append(hashes, tlog.Hash(rows[(n+1)<<level-1].hashes[level*tlog.HashSize:]))
		}
		return hashes, nil
	})
	for _, r := range rows {
		proof, err := tlog.ProveRecord(report.Records, r.position, reader)
		must(t, err)
		must(t, tlog.CheckRecord(proof, report.Records, root, r.position, tlog.RecordHash(r.record)))
	}
}

// Its server died with a receipt and an intent in the journal, whose unused end is left out.
func TestFormat2StillOpensVerifiesAndGrows(t *testing.T) {
	l := open(t, copyLog(t, "testdata/format2"))
	wantRecovered(t, l, "j2")
	if entry, err := l.Get("j1"); err != nil || entry.Receipt.State != receipts.Completed {
		t.Errorf("got %+v, %v", entry, err)
	}
	journaled(t, keeper(t, l.dir))
	wantRecords(t, l, 5)
}
