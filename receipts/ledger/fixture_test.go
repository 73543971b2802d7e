package ledger

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

var must = errtest.Check

func wantFault(t testing.TB, err error, code fault.Code, text string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want a fault %s that says %q", err, code, text)
	}
}

// completed is a receipt of the size that a real run leaves. Golden files pin it.
func completed(id string) *receipts.Receipt {
	at, sum := time.Date(2026, 3, 1, 12, 0, 0, 5000, time.UTC), digest.Digest("sha256:"+hexDigest([]byte(id)))
	r := &receipts.Receipt{
		Version: receipts.Version, ID: id, BinderID: "oci", Substrate: "oci", Actor: "local:zoë",
		Locator: "oci:busybox:1.36", ImmutableArtifact: "oci:busybox@" + sum.String(), Isolation: "linux",
		StartedAt: at, ResolvedAt: at, BindingDigest: sum, OutputDigest: sum, ExitCode: new(0),
		Authority: authority.Unknown(""), Evidence: []string{"<manifest> & \"layers\" checked\n"},
		Approval:  &receipts.Approval{Approver: "local:zoë", Method: "flag"},
		Materials: []workload.Material{{Role: workload.Artifact, PURL: "pkg:oci/busybox", Digest: sum}},
		Streams:   map[string]observe.Bytes{"args": {Digest: sum, Size: 8}, "stdout": {Digest: sum, Size: 3}},
		Limits:    authority.Limits{TimeoutMillis: 120_000, MemoryBytes: 512 << 20, Pids: 64, CPUs: 0.5},
		Usage:     &observe.Usage{WallMicros: 2100, CPUMicros: 900},
		Controls:  observe.Controls{},
	}
	for name := range strings.FieldsSeq("network filesystem scratch identity capabilities syscalls namespaces memory pids cpu deadline") {
		r.Controls[observe.ControlName(name)] = observe.Control{Enforced: true, Mechanism: "a control of the kernel"}
	}
	r.Conclude(receipts.Completed, "", at.Add(time.Second))
	return r
}

func interrupted(id string) *receipts.Receipt {
	r := completed(id)
	r.ExitCode, r.Usage, r.Controls = nil, nil, nil
	r.Conclude(receipts.Unknown, receipts.Interrupted, r.StartedAt)
	return r
}

func open(t testing.TB, dir string) *Ledger {
	t.Helper()
	l, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

// fill appends n receipts, a thousand to a transaction.
func fill(t testing.TB, l *Ledger, n int) {
	t.Helper()
	for ; n > 0; n -= 1000 {
		must(t, l.writeFacts(func(tx querier, h *head) error {
			for range min(n, 1000) {
				id := hexDigest(fmt.Append(nil, h.tree.Size))[:32]
				payload, err := completed(id).Canonical()
				must(t, err)
				must(t, l.appendReceipt(tx, h, id, payload))
			}
			return nil
		}))
	}
}

// appendOtherKind adds a record as a later release might.
func appendOtherKind(t testing.TB, l *Ledger, id string) {
	t.Helper()
	pair, err := l.key.Load().pair()
	must(t, err)
	must(t, l.writeFacts(func(tx querier, h *head) error {
		record := receipts.Record{ID: id, Index: h.tree.Size, Kind: "other-kind", Payload: []byte(`{"state":7}`), Prev: h.tree.Last}
		stored, err := record.Sign(pair.signer)
		must(t, err)
		_, err = tx.Exec(addRecordSQL, record.Index, id, h.tree.Append(stored), string(stored))
		return err
	}))
}

func storedRows(t testing.TB, l *Ledger) (rows []*row) {
	t.Helper()
	for r, err := range scanRows(l.db.Query(oldestSQL)) {
		must(t, err)
		rows = append(rows, r)
	}
	return rows
}

// closedLog returns a folder with n receipts, all in the database file, and
// with an abandoned intent for each of the ids.
func closedLog(t testing.TB, n int, intents ...string) string {
	t.Helper()
	dir := t.TempDir()
	l := open(t, dir)
	fill(t, l, n)
	for _, id := range intents {
		must(t, l.Begin(interrupted(id)))
	}
	must(t, l.Close())
	edit(t, dir, "PRAGMA wal_checkpoint(TRUNCATE)")
	return dir
}

// edit runs SQL on the database as any other SQLite program would.
func edit(t testing.TB, dir, statement string, args ...any) {
	t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(dir, databaseFile)+"?_sync=off")
	must(t, err)
	_, err = db.Exec(statement, args...)
	must(t, db.Close())
	must(t, err)
}

func copyLog(t testing.TB, dir string) string {
	t.Helper()
	copied := t.TempDir()
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func readFile(t testing.TB, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return content
}

func writeFile(t testing.TB, dir, name string, content []byte) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
}

func listAll(l *Ledger, query Query) (entries []*Entry, err error) {
	for entry, err := range l.List(query) {
		if err != nil {
			return entries, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func wantRecords(t testing.TB, l *Ledger, n int) {
	t.Helper()
	report, err := l.Verify()
	if err != nil || report.Records != int64(n) {
		t.Fatalf("Verify found %d records, want %d: %v", report.Records, n, err)
	}
}

func verifyDir(dir string) error {
	l, err := Open(dir)
	if err != nil {
		return err
	}
	_, err = l.Verify()
	return errors.Join(err, l.Close())
}

// runOnce does what one `cap run` does, and calls guest between the two commits.
func runOnce(dir, id string, guest func()) error {
	l, err := Open(dir)
	if err != nil {
		return err
	}
	if _, err = l.Recover(); err == nil {
		err = l.Begin(interrupted(id))
	}
	if err == nil {
		guest()
		err = l.Append(completed(id))
	}
	return errors.Join(err, l.Close())
}
