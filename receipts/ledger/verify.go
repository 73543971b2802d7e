package ledger

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/receipts"
)

// Verify checks every record against the checkpoint, and everything else in
// the database against the records or the head's seal. Writers carry on beside
// it. A broken log is a fault.Integrity that names the first bad record.
func (l *Ledger) Verify() (receipts.Report, error) {
	return l.VerifyAgainst(context.Background(), receipts.Trust{})
}

// VerifyAgainst is Verify with keys and checkpoints that were kept elsewhere. If
// there are no keys, the log's own is trusted.
func (l *Ledger) VerifyAgainst(ctx context.Context, trust receipts.Trust) (receipts.Report, error) {
	report, err := l.verify(ctx, trust)
	if err != nil {
		// A read that was cancelled can look like damage.
		return receipts.Report{}, cmp.Or(ctx.Err(), l.explain(err))
	}
	return report, nil
}

func (l *Ledger) verify(ctx context.Context, trust receipts.Trust) (report receipts.Report, err error) {
	// A connection of its own, because one with pages in its cache would not
	// notice that the file has changed beneath them.
	db := openDatabase(l.path(databaseFile), l.accessMode())
	defer func() { _ = db.Close() }()
	tx, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return report, err
	}
	defer func() { _ = tx.Rollback() }()
	h, count, err := l.startSnapshot(tx)
	if err != nil {
		return report, err
	}
	if report, err = l.verifyRecords(tx, h, trust); err != nil {
		return report, err
	}
	if err := l.checkCount(count, h); err != nil {
		return report, err
	}
	return report, cmp.Or(verifyTables(tx, h), l.verifyIndex(ctx, tx, h.tree.Size))
}

// startSnapshot reads the head while no writer can move the count or the key on.
func (l *Ledger) startSnapshot(from querier) (*head, int64, error) {
	if err := l.settle(); err != nil {
		return nil, 0, err
	}
	folder, err := lockFolder(l.dir)
	if err != nil {
		return nil, 0, err
	}
	defer filelock.Release(folder)
	reached, err := l.readProgress()
	if err != nil {
		return nil, 0, err
	}
	h, err := l.readHead(from)
	return h, reached.size, err
}

// public is the head as others see it.
func (h *head) public() (receipts.Head, error) {
	keys, err := h.key.publicKeys()
	return receipts.Head{Checkpoint: h.checkpoint, Keys: keys}, err
}

func newVerifier(public receipts.Head, trust receipts.Trust) (*receipts.Verifier, error) {
	if len(trust.Keys) == 0 {
		own, err := receipts.ParseKey(public.Keys[len(public.Keys)-1])
		if err != nil {
			return nil, err
		}
		trust.Keys = []receipts.Key{own}
	}
	return receipts.NewVerifier(public, trust)
}

func (l *Ledger) verifyRecords(tx querier, h *head, trust receipts.Trust) (receipts.Report, error) {
	public, err := h.public()
	if err != nil {
		return receipts.Report{}, err
	}
	verifier, err := newVerifier(public, trust)
	if err != nil {
		return receipts.Report{}, err
	}
	var next int64
	for r, err := range scanRows(tx.Query(oldestSQL)) {
		if err != nil {
			if err := l.explain(err); fault.Is(err, fault.Integrity) {
				return receipts.Report{}, verifier.Reject(next, err.Error())
			}
			return receipts.Report{}, err
		}
		record, hashes, err := verifier.Add(r.record)
		if err != nil {
			return receipts.Report{}, err
		}
		if !r.describes(record) || !bytes.Equal(r.hashes, hashes) {
			return receipts.Report{}, verifier.Reject(next, misfiled)
		}
		next++
	}
	return verifier.Finish()
}

// verifyTables covers what is not a record: the schema, the intents, and the
// index that Get relies on.
func verifyTables(tx querier, h *head) error {
	var (
		schema, finding string
		heads, intents  int
	)
	if err := tx.QueryRow(surveySQL).Scan(&schema, &heads, &intents); err != nil {
		return err
	}
	if schema != schemaSQL {
		return fault.New(fault.Integrity, "the receipt log's tables, indexes or triggers have been altered")
	}
	for _, open := range h.intents {
		if _, err := readIntent(tx, open); err != nil {
			return err
		}
	}
	if heads != 1 || intents != len(h.intents) {
		return fault.New(fault.Integrity, "the receipt log has a checkpoint or an intent that cap did not write")
	}
	if err := tx.QueryRow("PRAGMA integrity_check(1)").Scan(&finding); err != nil || finding == "ok" {
		return err
	}
	return fault.New(fault.Integrity, "the receipt log's database is damaged: %q", finding)
}
