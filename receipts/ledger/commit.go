package ledger

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/internal/filelock"
)

// change is one caller's part of a transaction.
type change struct {
	apply func(querier, *head) error
	trim  bool
	// size is that of the one intent or receipt that it adds, if the journal may take it.
	size int
	// err is its outcome, once it has left the queue.
	err error
}

var errAbandoned = errors.New("the transaction was abandoned")

// write applies a change to an authentic head, and returns once both are on disk.
// Changes that wait together share one sync, and each fails alone.
func (l *Ledger) write(mine *change) error {
	if l.readOnly {
		return &fs.PathError{Op: "write to", Path: l.dir, Err: fs.ErrPermission}
	}
	mine.err = errAbandoned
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
		l.writeBatch(batch)
	}
	return mine.err
}

func (l *Ledger) writeBatch(batch []*change) {
	var j *journal
	folder, err := lockFolder(l.dir)
	if err == nil {
		defer filelock.Release(folder)
		j, err = l.journalToWrite()
		defer j.close()
	}
	if err == nil {
		batch = l.enter(j, batch)
	}
	own := make([]error, len(batch))
	if err == nil && len(batch) > 0 {
		err = l.commit(j, batch, own)
	}
	for i, c := range batch {
		c.err = cmp.Or(own[i], err)
	}
}

func (l *Ledger) journalToWrite() (*journal, error) {
	if l.closed {
		return nil, fs.ErrClosed
	}
	if l.mark != (mark{}) && l.tip.Load() == nil {
		_ = l.makeJournal() // without one, every write is a transaction
	}
	return l.openJournal(unix.O_RDWR)
}

// commit merges the journal and applies a batch. It leaves in own the error of each change that failed by itself.
func (l *Ledger) commit(j *journal, batch []*change, own []error) error {
	earlier := l.writableTip(j)
	l.tip.Store(nil)
	if err := j.claim(l.mark); err != nil {
		return err
	}
	reached, err := l.readProgress()
	if err != nil {
		return err
	}
	conn, err := l.db.Conn(context.Background())
	if err != nil {
		return err
	}
	defer conn.Close()
	tx := transaction{conn, &reached, new(bool)}
	if slices.ContainsFunc(batch, func(c *change) bool { return c.trim }) {
		if err := trimWAL(tx); err != nil {
			return err
		}
	}
	keeps := j != nil && l.mark != mark{}
	var h *head
	err = tx.atomically(func() error {
		// A newer release may have upgraded the log since this process opened it.
		found, err := l.checkFormat(tx)
		if err == nil && keeps && found < format {
			_, err = tx.Exec("PRAGMA user_version = " + strconv.Itoa(format))
		}
		if err != nil {
			return err
		}
		if h, err = l.readHead(tx); err != nil {
			return err
		}
		before := h.tree.Size
		if err := cmp.Or(h.checkEnd(), l.checkCount(reached.size, h)); err != nil {
			return err
		}
		if err := j.replay(tx, h); err != nil {
			return err
		}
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
	if err != nil {
		return err
	}
	j.empty()
	if h.tree.Size > reached.size {
		reached.see(h.tree.Size)
		l.writeProgress(reached)
	}
	if keeps {
		next := &tip{known: new(knownFacts), reached: reached, head: h, merged: h.tree.Size, files: l.databaseStamps(), offset: firstEntry, sum: h.seal}
		if earlier != nil && !*tx.addedFact {
			next.known = earlier.known
		}
		l.tip.Store(next)
	}
	return nil
}

func applyAll(tx transaction, h *head, batch []*change, own []error) error {
	if len(batch) == 1 {
		return batch[0].apply(tx, h)
	}
	for i, c := range batch {
		draft := h.clone()
		if _, err := tx.Exec("SAVEPOINT part"); err != nil {
			return err
		}
		if own[i] = c.apply(tx, draft); own[i] == nil {
			*h = *draft
		} else if _, err := tx.Exec("ROLLBACK TO part"); err != nil {
			return own[i] // SQLite has given up the whole transaction, as on a full disk
		}
		if _, err := tx.Exec("RELEASE part"); err != nil {
			return err
		}
	}
	return nil
}
