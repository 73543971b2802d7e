package ledger

import (
	"cmp"
	"database/sql"
	"io/fs"
	"slices"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Append signs r and adds it to the log, in place of its intent if it has one.
// It returns once that is on disk. An id can be appended only once.
func (l *Ledger) Append(r *receipts.Receipt) error {
	payload, err := r.Canonical()
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// The caller of a run is waiting for this, and Begin has seen to the WAL.
	_, begun := l.slots[r.ID]
	err = l.write(!begun, func(tx *sql.Tx, h *head) error {
		return l.appendReceipt(tx, h, r.ID, payload)
	})
	if err == nil {
		l.releaseSlot(r.ID)
	}
	return l.explain(err)
}

func (l *Ledger) appendReceipt(tx *sql.Tx, h *head, id string, payload []byte) error {
	if i := h.findIntent(id); i >= 0 {
		if _, err := tx.Exec(dropIntentSQL, h.intents[i].slot); err != nil {
			return err
		}
		h.intents = slices.Delete(h.intents, i, i+1)
	} else if err := checkUnused(tx, id); err != nil {
		return err
	}
	return l.appendRecord(tx, h, receipts.KindReceipt, id, payload)
}

func (l *Ledger) appendRecord(tx *sql.Tx, h *head, kind, id string, payload []byte) error {
	pair, err := h.key.pair()
	if err != nil {
		return err
	}
	record := receipts.Record{ID: id, Index: h.tree.Size, Kind: kind, Payload: payload, Prev: h.tree.Last}
	stored, err := record.Sign(pair.signer)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(addRecordSQL, record.Index, id, h.tree.Append(stored), string(stored)); err != nil {
		return err
	}
	return h.sign()
}

func checkUnused(tx *sql.Tx, id string) error {
	var used bool
	if err := tx.QueryRow(hasIDSQL, id).Scan(&used); err != nil || !used {
		return err
	}
	return fault.New(fault.Usage, "receipt %s is already in the log", id)
}

// write runs change on an authentic head, and commits both in one synced
// transaction. The caller holds l.mu.
func (l *Ledger) write(trim bool, change func(*sql.Tx, *head) error) error {
	if l.readOnly {
		return &fs.PathError{Op: "write to", Path: l.dir, Err: fs.ErrPermission}
	}
	folder, err := lockFolder(l.dir)
	if err != nil {
		return err
	}
	defer unlock(folder)
	count, err := l.readCount()
	if err == nil && trim {
		err = l.trimWAL()
	}
	if err != nil {
		return err
	}
	tx, err := l.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	// A newer release may have upgraded the log since this process opened it.
	if err := l.checkFormat(tx); err != nil {
		return err
	}
	h, err := l.readHead(tx)
	if err != nil {
		return err
	}
	if err := cmp.Or(h.checkEnd(), l.checkCount(count, h)); err != nil {
		return err
	}
	if err := change(tx, h); err != nil {
		return err
	}
	if err := h.write(tx); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	if h.tree.Size > count {
		l.writeCount(h.tree.Size)
	}
	return nil
}
