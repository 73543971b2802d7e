package ledger

import (
	"cmp"
	"context"
	"slices"
	"strconv"
)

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
		err := l.keepFormat(tx, keeps)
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

// keepFormat raises the format for a journal's keeper. It also finds that a newer
// release has upgraded the log since this process opened it.
func (l *Ledger) keepFormat(tx querier, keepsJournal bool) error {
	found, err := l.checkFormat(tx)
	if err == nil && keepsJournal && found < format {
		_, err = tx.Exec("PRAGMA user_version = " + strconv.Itoa(format))
	}
	return err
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
