package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"slices"

	"github.com/capbroker/capbroker/internal/filelock"
)

// change is one caller's part of a transaction.
type change struct {
	apply func(querier, *head) error
	trim  bool
	// err is its outcome, once it has left the queue.
	err error
}

var errAbandoned = errors.New("the transaction was abandoned")

// write runs apply on an authentic head, and returns once both are on disk.
// Changes that wait together share one transaction and one sync, and each fails alone.
func (l *Ledger) write(trim bool, apply func(querier, *head) error) error {
	if l.readOnly {
		return &fs.PathError{Op: "write to", Path: l.dir, Err: fs.ErrPermission}
	}
	mine := &change{apply: apply, trim: trim, err: errAbandoned}
	l.mu.Lock()
	l.queue = append(l.queue, mine)
	l.mu.Unlock()

	l.writing.Lock()
	defer l.writing.Unlock()
	var batch []*change
	l.mu.Lock()
	if slices.Contains(l.queue, mine) {
		batch, l.queue = l.queue, nil
	}
	l.mu.Unlock()
	if len(batch) > 0 {
		own := make([]error, len(batch))
		shared := l.commit(batch, own)
		for i, c := range batch {
			c.err = cmp.Or(own[i], shared)
		}
	}
	return mine.err
}

// commit leaves in own the error of each change that failed by itself.
func (l *Ledger) commit(batch []*change, own []error) error {
	folder, err := lockFolder(l.dir)
	if err != nil {
		return err
	}
	defer filelock.Release(folder)
	reached, err := l.readProgress()
	if err != nil {
		return err
	}
	conn, err := l.db.Conn(context.Background())
	if err != nil {
		return err
	}
	defer conn.Close()
	tx := transaction{conn, &reached}
	if slices.ContainsFunc(batch, func(c *change) bool { return c.trim }) {
		if err := trimWAL(tx); err != nil {
			return err
		}
	}
	var h *head
	err = tx.atomically(func() error {
		// A newer release may have upgraded the log since this process opened it.
		if err := l.checkFormat(tx); err != nil {
			return err
		}
		if h, err = l.readHead(tx); err != nil {
			return err
		}
		if err := cmp.Or(h.checkEnd(), l.checkCount(reached.size, h)); err != nil {
			return err
		}
		before := h.tree.Size
		if err := applyAll(tx, h, batch, own); err != nil {
			return err
		}
		if h.tree.Size > before {
			if err := h.sign(); err != nil {
				return err
			}
		}
		return h.write(tx)
	})
	if err == nil && h.tree.Size > reached.size {
		reached.see(h.tree.Size)
		l.writeProgress(reached)
	}
	return err
}

func applyAll(tx transaction, h *head, batch []*change, own []error) error {
	if len(batch) == 1 {
		return batch[0].apply(tx, h)
	}
	for i, c := range batch {
		draft := *h
		draft.tree.Edge, draft.intents = slices.Clone(h.tree.Edge), slices.Clone(h.intents)
		if _, err := tx.Exec("SAVEPOINT part"); err != nil {
			return err
		}
		if own[i] = c.apply(tx, &draft); own[i] == nil {
			*h = draft
		} else if _, err := tx.Exec("ROLLBACK TO part"); err != nil {
			return own[i] // SQLite has given up the whole transaction, as on a full disk
		}
		if _, err := tx.Exec("RELEASE part"); err != nil {
			return err
		}
	}
	return nil
}

// transaction stands in for sql.Tx, which starts a goroutine for every query.
type transaction struct {
	conn *sql.Conn
	// reached is the count file, which the lock keeps from changing.
	reached *progress
}

func (t transaction) atomically(work func() error) (err error) {
	if _, err := t.Exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_, _ = t.Exec("ROLLBACK")
		}
	}()
	if err = work(); err == nil {
		_, err = t.Exec("COMMIT")
	}
	committed = err == nil
	return err
}

func (t transaction) Exec(query string, args ...any) (sql.Result, error) {
	return t.conn.ExecContext(context.Background(), query, args...)
}

func (t transaction) Query(query string, args ...any) (*sql.Rows, error) {
	return t.conn.QueryContext(context.Background(), query, args...)
}

func (t transaction) QueryRow(query string, args ...any) *sql.Row {
	return t.conn.QueryRowContext(context.Background(), query, args...)
}
