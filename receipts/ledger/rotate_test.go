package ledger

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

func rotate(t testing.TB, l *Ledger) receipts.KeyRotation {
	t.Helper()
	rotation, err := l.RotateKey("local:zoë")
	must(t, err)
	return rotation
}

func trusting(t testing.TB, text string) receipts.Trust {
	t.Helper()
	key, err := receipts.ParseKey(text)
	must(t, err)
	return receipts.Trust{Keys: []receipts.Key{key}}
}

func wantReadable(t testing.TB, l *Ledger, ids ...string) {
	t.Helper()
	for _, id := range ids {
		_, err := l.Get(id)
		must(t, err)
	}
}

func TestRotationOrphansNothing(t *testing.T) {
	dir := t.TempDir()
	server, reader, operator := open(t, dir), open(t, dir), open(t, dir)
	must(t, server.Append(completed("before")))
	must(t, server.Begin(interrupted("across")))
	secret := strings.TrimSpace(string(readFile(t, dir, keyFile)))
	first, second := rotate(t, operator), rotate(t, operator)
	must(t, server.Append(completed("across")))

	for _, l := range []*Ledger{reader, server, open(t, dir)} {
		wantReadable(t, l, "across", "before")
	}
	for _, key := range []string{first.Retired, first.Next, second.Next} {
		report, err := reader.VerifyAgainst(t.Context(), trusting(t, key))
		if err != nil || report.Records != 4 || report.Key != second.Next || report.TrustedKey != key {
			t.Errorf("with %s: %+v, %v", key, report, err)
		}
	}
	if operator.has(nextKeyFile) || strings.Contains(string(readFile(t, dir, keyFile)), secret) {
		t.Error("a secret is left behind")
	}
}

func TestRotationSurvivesACrashAtEachStep(t *testing.T) {
	for name, c := range map[string]struct {
		until   func(*testing.T, *Ledger)
		records int
	}{
		"the new key is half written": {func(t *testing.T, l *Ledger) { writeFile(t, l.dir, nextKeyFile, []byte("PRIVATE+KEY+ca")) }, 1},
		"the new key is written": {func(t *testing.T, l *Ledger) {
			_, err := writeKey(l.path(nextKeyFile), l.key.Load().origin)
			must(t, err)
		}, 1},
		"the record is committed": {func(t *testing.T, l *Ledger) {
			_, err := l.commitRotation("local:zoë")
			must(t, err)
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			server := open(t, t.TempDir())
			must(t, server.Append(completed("before")))
			c.until(t, open(t, server.dir))

			restarted := open(t, copyLog(t, server.dir))
			wantRecords(t, restarted, c.records)
			if c.records == 2 && restarted.has(nextKeyFile) {
				t.Error("opening did not finish the rotation")
			}
			for _, l := range []*Ledger{server, restarted} {
				// The next rotation is cut short as well, just after it has reused the file.
				edit(t, l.dir, "CREATE TRIGGER stop BEFORE INSERT ON records BEGIN SELECT raise(ABORT, 'cut short'); END")
				_, err := l.RotateKey("local:zoë")
				wantFault(t, err, fault.Integrity, "cut short")
				edit(t, l.dir, "DROP TRIGGER stop")
				must(t, open(t, l.dir).Append(completed("after")))
				rotate(t, l)
				wantRecords(t, l, c.records+2)
				wantReadable(t, l, "before", "after")
			}
		})
	}
}

func TestRotationBesideReadersAndWriters(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for worker := range 4 {
		l := open(t, dir)
		group.Go(func() {
			for round := range 3 {
				id := fmt.Sprint(worker, "-", round)
				runErr := runOnce(dir, id, func() {})
				_, rotateErr := l.RotateKey("local:zoë")
				_, getErr := l.Get(id)
				_, verifyErr := l.Verify()
				if err := errors.Join(runErr, rotateErr, getErr, verifyErr); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	wantRecords(t, open(t, dir), 24)
}

func TestARetiredKeyIsOfNoUse(t *testing.T) {
	l := open(t, closedLog(t, 2))
	oldFile := readFile(t, l.dir, keyFile)
	old, err := l.key.Load().pair()
	must(t, err)
	rotate(t, l)
	must(t, l.Append(completed("later")))

	payload, err := completed("forged").Canonical()
	must(t, err)
	for _, index := range []int64{1, 3, 4} {
		forged, err := receipts.Record{ID: "forged", Index: index, Kind: receipts.KindReceipt, Payload: payload}.Sign(old.signer)
		must(t, err)
		dir := copyLog(t, l.dir)
		edit(t, dir, "REPLACE INTO records VALUES (?, 'forged', x'', ?)", index, string(forged))
		_, err = open(t, dir).Get("forged")
		wantFault(t, err, fault.Integrity, fmt.Sprintf("record %d ", index))
		wantFault(t, verifyDir(dir), fault.Integrity, fmt.Sprintf("record %d ", index))
	}

	dir := copyLog(t, l.dir)
	writeFile(t, dir, keyFile, oldFile)
	wantFault(t, verifyDir(dir), fault.Integrity, "a key rotation lies between")
}

func TestRotationOutlivesTheWriteAheadLog(t *testing.T) {
	l := open(t, t.TempDir())
	rotate(t, l)
	copied := &Ledger{dir: copyLog(t, l.dir)}
	must(t, os.Remove(copied.path(databaseFile+"-wal")))
	must(t, verifyDir(copied.dir))
}
