package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
)

// The count file holds the size that the log has reached. SQLite drops the end
// of a damaged or missing write-ahead log without a word, and what remains is a
// log that once verified; so is an old copy of the database. The count exposes
// both. It is written after the commit and never synced, so it can only lag.
// Writing it needs the folder's lock, as does comparing its size with the log's.

// progress is the count file: the size, a line for each sighting, and their checksum.
// What follows that is left from a longer one.
type progress struct {
	size      int64
	sightings []sighting
	// suspect is set if the sightings that were read lack their checksum.
	suspect bool
}

func (p progress) encode() []byte {
	text := fmt.Appendf(nil, "%019d\n", p.size)
	for _, seen := range p.sightings {
		text = fmt.Appendf(text, "%019d %019d\n", seen.size, seen.unixMilli)
	}
	sum := fnv.New64a()
	sum.Write(text)
	return fmt.Appendf(text, "sum %016x\n", sum.Sum64())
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
	p.suspect = len(p.sightings) > 0 && !bytes.HasPrefix(text, p.encode())
	return p, nil
}

// progressIn takes no lock unless it may have met a write, which a read can see
// half done: the digits of two times can make one that the clock never showed.
func (l *Ledger) progressIn(in querier) (progress, error) {
	if tx, ok := in.(transaction); ok {
		return *tx.reached, nil
	}
	if t := tipOf(in); t != nil {
		return t.reached, nil
	}
	if p, err := l.readProgress(); err != nil || !p.suspect {
		return p, err
	}
	folder, err := lockFolder(l.dir)
	if err != nil {
		return progress{}, err
	}
	defer filelock.Release(folder)
	return l.readProgress()
}

// writeProgress has no error to return: the receipt is durable whatever happens here.
func (l *Ledger) writeProgress(p progress) {
	// Not truncated: on ext4 that starts a write to disk at close.
	if file, err := os.OpenFile(l.path(countFile), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = file.Write(p.encode())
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
