package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

// The count file holds the size that the log has reached. SQLite drops the end
// of a damaged or missing write-ahead log without a word, and what remains is a
// log that once verified; so is an old copy of the database. The count exposes
// both. It is written after the commit and never synced, so it can only lag.
// Both reading and writing it need the folder's lock.

func (l *Ledger) readCount() (int64, error) {
	text, err := os.ReadFile(l.path(countFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	// A power cut can leave it empty or zeroed, which says nothing.
	count, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return count, nil
}

// writeCount has no error to return: the receipt is durable whatever happens here.
func (l *Ledger) writeCount(size int64) {
	// Not truncated: on ext4 that starts a write to disk at close.
	if file, err := os.OpenFile(l.path(countFile), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = fmt.Fprintf(file, "%019d\n", size)
		_ = file.Close()
	}
}

func (l *Ledger) checkCount(count int64, h *head) error {
	if h.tree.Size >= count {
		return nil
	}
	return fault.New(fault.Integrity, "record %d of the receipt log is missing: the log had %d records and has been rolled back", h.tree.Size, count).
		WithHint("restore all of %s from a backup, or delete %s to accept the loss", l.dir, l.path(countFile))
}
