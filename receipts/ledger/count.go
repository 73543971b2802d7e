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
// Writing it needs the folder's lock, as does comparing its size with the log's.

// progress is the count file: the size, a line for each sighting, and an empty line.
type progress struct {
	size      int64
	sightings []sighting
}

func (l *Ledger) readProgress() (p progress, _ error) {
	text, err := os.ReadFile(l.path(countFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return p, err
	}
	// A power cut can leave it empty or zeroed, which says nothing.
	size, rest, _ := strings.Cut(string(text), "\n")
	p.size, _ = strconv.ParseInt(strings.TrimSpace(size), 10, 64)
	for line := range strings.Lines(rest) {
		first, second, _ := strings.Cut(strings.TrimSpace(line), " ")
		size, sizeErr := strconv.ParseInt(first, 10, 64)
		unixMilli, timeErr := strconv.ParseInt(second, 10, 64)
		if sizeErr != nil || timeErr != nil {
			break
		}
		p.sightings = append(p.sightings, sighting{size, unixMilli})
	}
	return p, nil
}

func (l *Ledger) progressIn(in querier) (progress, error) {
	if tx, ok := in.(transaction); ok && tx.reached != nil {
		return *tx.reached, nil
	}
	return l.readProgress()
}

// writeProgress has no error to return: the receipt is durable whatever happens here.
func (l *Ledger) writeProgress(p progress) {
	text := fmt.Appendf(nil, "%019d\n", p.size)
	for _, seen := range p.sightings {
		text = fmt.Appendf(text, "%019d %019d\n", seen.size, seen.unixMilli)
	}
	// Not truncated: on ext4 that starts a write to disk at close.
	if file, err := os.OpenFile(l.path(countFile), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = file.Write(append(text, '\n'))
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
