package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/durable"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger/internal/postings"
)

// The index is a folder of segments, which readers make as they need them and
// writers never touch. The log's size alone says which segments cover it, so one
// that is missing is made again, and hides nothing.

const (
	indexFolder = "index"
	// indexVersion changes with the terms or their encoding. Older files are then ignored.
	indexVersion = 3
	// A segment has 16, 256, 4,096 or 65,536 records. The few past the last are indexed in memory.
	fanout = 16
)

//go:embed sql/leaf_hash.sql
var leafHashSQL string

// stretch is the records of one segment.
type stretch struct{ start, size int64 }

func (s stretch) end() int64 { return s.start + s.size }

// cover splits a stretch into the fewest of at most the given size, oldest first.
func (s stretch) cover(largest int64) (parts []stretch) {
	for at, size := s.start, largest; at < s.end(); at += size {
		for size > s.end()-at {
			if size /= fanout; size < fanout {
				size = s.end() - at
			}
		}
		parts = append(parts, stretch{at, size})
	}
	return parts
}

// segment is a stretch's place in the index, and its content once that is loaded.
type segment struct {
	stretch
	postings.Segment
	path string
	// last is the hash of its newest record, and so stands for all of them.
	last []byte
	file *os.File
}

// locate derives a segment's key and name from its records. So a file that is left
// from another history, as after a restore from a backup, is never read.
func (l *Ledger) locate(in querier, s stretch) (*segment, error) {
	found := &segment{stretch: s}
	if err := in.QueryRow(leafHashSQL, s.end()-1).Scan(&found.last); errors.Is(err, sql.ErrNoRows) {
		return nil, receipts.BadRecord(s.end()-1, "it is missing")
	} else if err != nil {
		return nil, err
	}
	key := mac(l.key.Load().sealKey, fmt.Appendf(nil, "index %d %d %d %x", indexVersion, s.start, s.size, found.last))
	name := sha256.Sum256(key)
	found.Layout = postings.Layout{Records: int(s.size), Fields: fieldCount, Key: key}
	found.path = filepath.Join(l.dir, indexFolder, fmt.Sprintf("%d-%d-%x", s.start, s.size, name[:8]))
	return found, nil
}

func stretchOf(name string) (s stretch, ok bool) {
	_, err := fmt.Sscanf(name, "%d-%d-", &s.start, &s.size)
	return s, err == nil && s.start >= 0 && s.size >= fanout && s.size <= postings.MostRecords
}

func (s *segment) open() (found bool, err error) {
	if s.size < fanout {
		return false, nil
	}
	info, err := os.Stat(s.path)
	if err == nil && !info.Mode().IsRegular() {
		return false, s.explain(postings.ErrAltered)
	}
	if err == nil {
		s.file, err = os.Open(s.path)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	s.File = io.NewSectionReader(s.file, 0, info.Size())
	return true, nil
}

func (s *segment) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

func (s *segment) explain(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Integrity, "the index of records %d to %d, %s, is bad: %w", s.start, s.end()-1, s.path, err).
		WithHint("delete %s, or move it aside to keep the evidence; the next query makes it again from the log", filepath.Dir(s.path))
}

// load opens a segment, or makes it. It needs neither a writable folder nor free space.
func (l *Ledger) load(ctx context.Context, part stretch) (*segment, error) {
	s, err := l.locate(l.db, part)
	if err != nil {
		return nil, err
	}
	if found, err := s.open(); found || err != nil {
		return s, err
	}
	keep := false
	if dir := filepath.Dir(s.path); s.size >= fanout && !l.readOnly && os.MkdirAll(dir, 0o700) == nil {
		// Readers that want the same segment wait for one of them to make it.
		if folder, err := lockFolder(dir); err == nil {
			defer filelock.Release(folder)
			keep = true
		}
		if found, err := s.open(); found || err != nil {
			return s, err
		}
	}
	content := postings.NewBuilder(s.Layout)
	if err := l.gather(ctx, s, s.start, content); err != nil {
		return nil, err
	}
	encoded := content.Encode()
	s.File = io.NewSectionReader(bytes.NewReader(encoded), 0, int64(len(encoded)))
	if keep {
		s.save(encoded)
	}
	return s, nil
}

// gather takes what it can from the smaller segments that s will replace, and the rest from the log.
func (l *Ledger) gather(ctx context.Context, s *segment, base int64, into *postings.Builder) error {
	if s.size <= fanout || len(s.within()) == 0 {
		return l.indexRecords(ctx, l.db, s, base, into)
	}
	for _, part := range s.cover(s.size / fanout) {
		smaller, err := l.locate(l.db, part)
		if err != nil {
			return err
		}
		found, err := smaller.open()
		if found {
			err = smaller.explain(into.Absorb(&smaller.Segment, int(part.start-base)))
			smaller.close()
		} else if err == nil {
			err = l.gather(ctx, smaller, base, into)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// within lists the other files that are about records of s alone.
func (s *segment) within() (paths []string) {
	dir := filepath.Dir(s.path)
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		other, ok := stretchOf(file.Name())
		if ok && other.start >= s.start && other.end() <= s.end() && file.Name() != filepath.Base(s.path) {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths
}

// save has no error to return, as the segment is in memory. Its caller holds the folder's lock.
func (s *segment) save(encoded []byte) {
	unfinished := filepath.Join(filepath.Dir(s.path), "unfinished")
	// Without the sync, a power cut could pass for tampering.
	if os.WriteFile(unfinished, encoded, 0o600) != nil || durable.Sync(unfinished) != nil || os.Rename(unfinished, s.path) != nil {
		_ = os.Remove(unfinished)
		return
	}
	for _, replaced := range s.within() {
		_ = os.Remove(replaced)
	}
}

// verifyIndex makes each segment that a query could read again from the log, and
// compares the bytes. So not even the holder of the key can forge one.
func (l *Ledger) verifyIndex(ctx context.Context, in querier, size int64) error {
	files, err := os.ReadDir(l.path(indexFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	for _, file := range files {
		if part, ok := stretchOf(file.Name()); ok && part.start <= size-part.size {
			if err := l.verifySegment(ctx, in, part); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Ledger) verifySegment(ctx context.Context, in querier, part stretch) error {
	s, err := l.locate(in, part)
	if err != nil {
		return err
	}
	if found, err := s.open(); !found {
		return err
	}
	defer s.close()
	content := postings.NewBuilder(s.Layout)
	if err := l.indexRecords(ctx, in, s, s.start, content); err != nil {
		return err
	}
	want := content.Encode()
	stored, err := io.ReadAll(io.LimitReader(s.File, int64(len(want))+1))
	if err == nil && !bytes.Equal(stored, want) {
		err = errors.New("it does not agree with those records")
	}
	return s.explain(err)
}
