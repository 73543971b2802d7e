package ledger

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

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
