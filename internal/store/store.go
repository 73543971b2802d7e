package store

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/fault"
)

// The folders of a store.
const (
	blobsDir   = "blobs/sha256"
	memosDir   = "memos"
	treesDir   = "trees"
	cacheDir   = "cache"
	scratchDir = "tmp"
)

// Store is a folder of content. Many processes may use it at once.
type Store struct {
	dir  string
	boot func() (string, error)

	fresh freshBlobs
	swept sync.Once
}

// New names a store. It touches nothing until it is used.
func New(dir string) *Store { return &Store{dir: dir, boot: sync.OnceValues(bootID)} }

func (s *Store) path(names ...string) string {
	return filepath.Join(s.dir, filepath.Join(names...))
}

// CacheDir names a folder for files that their owner can make again. GC counts
// and removes them one by one. The owner creates the folder, and ends the name
// of a file in ".tmp" until it is whole.
func (s *Store) CacheDir(name string) string { return s.path(cacheDir, name) }

// markInterval is how closely the last use of an item is known.
const markInterval = time.Minute

// markUsed keeps the time of last use as the modification time. It is only a
// hint to GC, so a read-only store does without.
func markUsed(path string, marked time.Time) {
	if now := time.Now(); now.Sub(marked).Abs() > markInterval {
		_ = os.Chtimes(path, now, now)
	}
}

// explain says what to do about a disk that takes no more.
func (s *Store) explain(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fault.New(fault.Internal, "the store's disk is full: %w", err).
			WithHint("make room with `cap store gc`, or set CAP_HOME to a folder on a larger disk")
	case errors.Is(err, syscall.EROFS), errors.Is(err, syscall.EACCES) && s.isReadOnly():
		return fault.New(fault.Internal, "the store is read-only: %w", err).
			WithHint("set CAP_HOME to a folder that you can write to")
	}
	return err
}

func (s *Store) isReadOnly() bool {
	err := unix.Access(s.dir, unix.W_OK)
	if errors.Is(err, unix.ENOENT) {
		err = unix.Access(filepath.Dir(s.dir), unix.W_OK)
	}
	return err != nil
}

// publish renames something whole into its place.
func publish(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.Rename(from, to)
}
