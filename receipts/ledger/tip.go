package ledger

import (
	"crypto/rand"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/internal/filestamp"
)

// mergeAfter is how long a receipt stays in the journal if nobody reads the log.
const mergeAfter = 20 * time.Millisecond

// KeepJournal is for a process that makes many runs, and must precede them. Their intents
// and receipts then cost one small synced write each, and reach the database a moment
// later, or when the log is next read. The log's format becomes 2.
func (l *Ledger) KeepJournal() {
	_, _ = rand.Read(l.mark[:]) // documented never to fail
}

// tip is the log as this Ledger's last transaction and its entries since have left it.
// It holds for as long as the journal has this Ledger's mark.
type tip struct {
	// known and reached do not change, and need no lock.
	known   *knownFacts
	reached progress

	head *head
	// merged is the size of the log that the database holds.
	merged int64
	// files exposes a program that wrote to the database and knows of no mark.
	files [2]filestamp.Stamp
	// The next entry goes at offset, and follows the MAC sum.
	offset int
	sum    []byte
}

func (l *Ledger) databaseStamps() [2]filestamp.Stamp {
	return [...]filestamp.Stamp{filestamp.At(l.path(databaseFile)), filestamp.At(l.path(databaseFile + "-wal"))}
}

// validTip is nil unless this Ledger keeps a journal and was the last to write.
func (l *Ledger) validTip(j *journal) *tip {
	if t := l.tip.Load(); t != nil && j != nil && j.owner == l.mark {
		return t
	}
	return nil
}

// writableTip is validTip for one who is about to build on it.
func (l *Ledger) writableTip(j *journal) *tip {
	if t := l.validTip(j); t != nil && t.files == l.databaseStamps() {
		return t
	}
	return nil
}

// disownJournal makes the journal's keeper forget what it remembers, even if that is this Ledger.
func (l *Ledger) disownJournal() {
	if j, err := l.openJournal(unix.O_RDWR); err == nil {
		defer j.close()
		_ = j.claim(mark{})
	}
}

// errNeedsDatabase is for a change that the journal cannot take. It comes before any effect.
var errNeedsDatabase = errors.New("the change needs a transaction")

// entering is the querier of a change that goes to the journal. It can read only
// facts, as the database lacks the newest intents and receipts.
type entering struct {
	remembering
	bodies [][]byte
}

// enter writes the changes that the journal can take with one sync, and returns the others.
func (l *Ledger) enter(j *journal, batch []*change) (rest []*change) {
	t := l.writableTip(j)
	if t == nil {
		return batch
	}
	var entered []*change
	var entries []byte
	h, sum := t.head, t.sum
	for _, c := range batch {
		if c.size == 0 || t.offset+len(entries)+c.size+entryOverhead > journalBytes {
			rest = append(rest, c)
			continue
		}
		tx, draft := &entering{remembering: remembering{l.db, t}}, h.clone()
		if err := c.apply(tx, draft); errors.Is(err, errNeedsDatabase) {
			rest = append(rest, c)
		} else if err != nil {
			c.err = err
		} else {
			for _, body := range tx.bodies {
				entries, sum = appendEntry(entries, h.key, sum, body)
			}
			h, entered = draft, append(entered, c)
		}
	}
	if len(entered) == 0 {
		return rest
	}
	// An intent alone can wait, and its caller is spared the timer.
	if h.tree.Size > t.head.tree.Size && t.head.tree.Size == t.merged {
		l.mergeLater()
	}
	err := l.syncs.time(func() error { return j.add(entries, t.offset) })
	j.pending = true
	t.head, t.sum, t.offset = h, sum, t.offset+len(entries)
	if err != nil {
		l.tip.Store(nil) // only the file can say what was kept
	}
	for _, c := range entered {
		c.err = err
	}
	return rest
}

// entryOverhead is more than an entry adds to its payload.
const entryOverhead = 1024

func (l *Ledger) mergeLater() {
	if l.merging == nil {
		// What fails here is left to the next write or read, which reports it.
		l.merging = time.AfterFunc(mergeAfter, func() { _ = l.merge() })
	}
	l.merging.Reset(mergeAfter)
}
