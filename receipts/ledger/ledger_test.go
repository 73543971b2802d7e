package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

func TestAReceiptReadsBackAsItWasWritten(t *testing.T) {
	l := open(t, filepath.Join(t.TempDir(), "a folder?mode=ro#é%41"))
	wantRecords(t, l, 0)
	r := completed(receipts.NewID())
	must(t, l.Begin(interrupted(r.ID)))
	must(t, l.Append(r))
	entry, err := l.Get(r.ID[:6])
	must(t, err)
	canonical, err := r.Canonical()
	must(t, err)
	if !reflect.DeepEqual(entry.Receipt, r) || !bytes.Equal(entry.Bytes, canonical) {
		t.Errorf("got %s, want %s", entry.Bytes, canonical)
	}
	must(t, filepath.Walk(l.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestAnIDIsUsedOnce(t *testing.T) {
	l := open(t, t.TempDir())
	wantFault(t, l.Begin(completed("a")), fault.Usage, "failed or unknown")
	must(t, l.Begin(interrupted("a")))
	wantFault(t, l.Begin(interrupted("a")), fault.Usage, "already been begun")
	wantRecovered(t, l)
	must(t, l.Append(completed("a")))
	wantFault(t, l.Append(completed("a")), fault.Usage, "already in the log")
	wantFault(t, l.Begin(interrupted("a")), fault.Usage, "already in the log")
	wantRecords(t, l, 1)
}

func TestClosingAbandonsIntents(t *testing.T) {
	dir := t.TempDir()
	owner, other := open(t, dir), open(t, dir)
	must(t, owner.Begin(interrupted("b")))
	must(t, owner.Begin(interrupted("a")))
	wantRecovered(t, other)
	must(t, owner.Close())
	wantRecovered(t, other, "b", "a")
	wantRecords(t, other, 2)
	_, err := owner.Recover()
	wantFault(t, err, fault.Internal, "closed")
}

func TestGoroutinesShareALedger(t *testing.T) {
	l := open(t, t.TempDir())
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			id := receipts.NewID()
			beginErr := l.Begin(interrupted(id))
			recovered, recoverErr := l.Recover()
			_, listErr := listAll(l, Query{})
			_, verifyErr := l.Verify()
			if err := errors.Join(beginErr, recoverErr, listErr, verifyErr, l.Append(completed(id))); err != nil || recovered != nil {
				t.Errorf("recovered %d: %v", len(recovered), err)
			}
		})
	}
	group.Wait()
	wantRecords(t, l, 16)
}

func TestList(t *testing.T) {
	const total = pageRows + 10
	l := open(t, closedLog(t, total))
	appendOtherKind(t, l, "not-a-receipt")
	for limit, want := range map[int]int{0: total, 1: 1, pageRows + 1: pageRows + 1, total + 1: total} {
		entries, err := listAll(l, Query{Limit: limit})
		if err != nil || len(entries) != want {
			t.Fatalf("limit %d listed %d: %v", limit, len(entries), err)
		}
		for i, entry := range entries {
			if entry.Index != int64(total-1-i) {
				t.Fatalf("entry %d has index %d", i, entry.Index)
			}
		}
	}
	for range l.List(Query{}) {
		must(t, l.Append(completed("while-listing")))
		break
	}
	_, err := listAll(l, Query{Limit: -1})
	wantFault(t, err, fault.Usage, "negative")
}

func TestGet(t *testing.T) {
	l := open(t, t.TempDir())
	for _, id := range []string{"abc", "abcd", "abz", "b"} {
		must(t, l.Append(completed(id)))
	}
	appendOtherKind(t, l, "ba")
	for want, prefix := range map[string]string{"abc": "abc", "abcd": "abcd", "abz": " ABZ\r\n", "b": "b"} {
		if entry, err := l.Get(prefix); err != nil || entry.Receipt.ID != want {
			t.Errorf("Get(%q) = %v, %v", prefix, entry, err)
		}
	}
	for prefix, code := range map[string]fault.Code{
		"": fault.Usage, "ab": fault.Usage, "c": fault.NotFound, "ba": fault.NotFound, "%": fault.NotFound, "a_c": fault.NotFound,
	} {
		_, err := l.Get(prefix)
		wantFault(t, err, code, "id")
	}
}

func TestOpenRefusesAndChangesNothing(t *testing.T) {
	source, stranger := closedLog(t, 2), closedLog(t, 1)
	key := readFile(t, source, keyFile)
	replace := func(name string, content []byte) func(string) {
		return func(dir string) { writeFile(t, dir, name, content) }
	}
	remove := func(name string) func(string) {
		return func(dir string) { must(t, os.Remove(filepath.Join(dir, name))) }
	}
	for _, c := range []struct {
		damage func(dir string)
		code   fault.Code
		text   string
	}{
		{remove(keyFile), fault.Integrity, "ledger.key, is missing"},
		{replace(keyFile, readFile(t, stranger, keyFile)), fault.Integrity, "not the key that signed"},
		{replace(keyFile, nil), fault.Integrity, "ledger.key is damaged"},
		{replace(keyFile, key[:len(key)-5]), fault.Integrity, "ledger.key is damaged"},
		{remove(databaseFile), fault.Integrity, "missing or empty"},
		{replace(databaseFile, nil), fault.Integrity, "missing or empty"},
		{replace(databaseFile, bytes.Repeat([]byte("junk"), 2000)), fault.Integrity, "ledger.db is damaged"},
		{replace(databaseFile, readFile(t, source, databaseFile)[:6000]), fault.Integrity, "ledger.db is damaged"},
		{func(dir string) { edit(t, dir, "PRAGMA user_version = 0") }, fault.Integrity, "not a receipt log"},
		{func(dir string) { edit(t, dir, "PRAGMA user_version = 3; DROP TABLE head") }, fault.Unsupported, "has format 3"},
	} {
		dir := copyLog(t, source)
		c.damage(dir)
		contents := func() string {
			database, _ := os.ReadFile(filepath.Join(dir, databaseFile))
			key, _ := os.ReadFile(filepath.Join(dir, keyFile))
			return string(database) + string(key)
		}
		before := contents()
		_, err := Open(dir)
		wantFault(t, err, c.code, c.text)
		if fault.From(err).Hint == "" || contents() != before {
			t.Errorf("%v: there is no hint, or the files changed", err)
		}
	}
}

func TestAKeyMayComeBackWithABOMAndCRLF(t *testing.T) {
	dir := closedLog(t, 1)
	writeFile(t, dir, keyFile, []byte("\ufeff"+strings.TrimSpace(string(readFile(t, dir, keyFile)))+"\r\n\r\n"))
	must(t, verifyDir(dir))
}

func TestAnOpenLedgerStopsWritingAfterAnUpgrade(t *testing.T) {
	l := open(t, t.TempDir())
	edit(t, l.dir, "PRAGMA user_version = 3")
	wantFault(t, l.Append(completed("a")), fault.Unsupported, "has format 3")
}

func TestCreationResumesAfterACrash(t *testing.T) {
	for _, unpublished := range [][]string{{keyFile}, {keyFile, databaseFile}} {
		dir := closedLog(t, 0)
		for _, name := range unpublished {
			must(t, os.Rename(filepath.Join(dir, name), filepath.Join(dir, name+draft)))
		}
		must(t, runOnce(dir, "a", func() {}))
		wantRecords(t, open(t, dir), 1)
	}
}

// Both halves decide how fast a run is, and nothing else would show their loss.
func TestTheWALIsKeptButStaysShort(t *testing.T) {
	for name, use := range map[string]func(dir, id string){
		"runs": func(dir, id string) { must(t, runOnce(dir, id, func() {})) },
		"refusals": func(dir, id string) {
			l := open(t, dir)
			must(t, errors.Join(l.Append(completed(id)), l.Close()))
		},
	} {
		dir := t.TempDir()
		for i := range 30 {
			use(dir, fmt.Sprint(i))
		}
		if pages := len(readFile(t, dir, databaseFile+"-wal")) / 4096; pages == 0 || pages > maxWALPages+16 {
			t.Errorf("after %s, the WAL has %d pages", name, pages)
		}
	}
}
