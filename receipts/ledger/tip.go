package ledger

import (
	"crypto/rand"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/internal/filestamp"
)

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
