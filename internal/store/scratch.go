package store

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/capbroker/capbroker/internal/filelock"
)

// Whatever is in the scratch folder is locked by the process that uses it.
// Anything that can be locked there is therefore a leftover.

// prepareScratch comes before every write.
func (s *Store) prepareScratch() error {
	s.sweep()
	return os.MkdirAll(s.path(scratchDir), 0o700)
}

// sweep removes leftovers and counts them. What resists is left for next time.
func (s *Store) sweep() (swept int) {
	entries, _ := os.ReadDir(s.path(scratchDir))
	for _, entry := range entries {
		if leftover, err := acquire(s.path(scratchDir, entry.Name()), os.O_RDONLY, filelock.TryExclusive); err == nil {
			if removeAll(leftover.Name()) == nil {
				swept++
			}
			leftover.release()
		}
	}
	return swept
}

func (s *Store) scratchFile() (*lock, error) {
	if err := s.prepareScratch(); err != nil {
		return nil, err
	}
	for {
		file, err := acquire(s.path(scratchDir, rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, filelock.TryExclusive)
		if !lostRace(err) {
			return file, err
		}
		if err := os.MkdirAll(s.path(scratchDir), 0o700); err != nil {
			return nil, err
		}
	}
}

// scratchFolder makes or takes over a folder of this name.
func (s *Store) scratchFolder(name string) (*lock, error) {
	if err := os.MkdirAll(s.path(scratchDir, name), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return acquire(s.path(scratchDir, name), os.O_RDONLY, filelock.TryExclusive)
}

// lostRace reports whether another process locked a scratch item first.
func lostRace(err error) bool {
	return errors.Is(err, filelock.ErrBusy) || errors.Is(err, fs.ErrNotExist)
}

// discard releases a scratch item, and removes it unless it was published.
func (l *lock) discard() {
	if _, err := l.inPlace(); err == nil {
		_ = removeAll(l.Name()) // or a later sweep will
	}
	l.release()
}

// retire takes a file or folder out of use at once. A sweep removes it when
// nothing has it locked.
func (s *Store) retire(path string) error {
	retired := s.path(scratchDir, rand.Text())
	err := publish(path, retired)
	if errors.Is(err, syscall.ENOSPC) && s.sweep() > 0 { // on a full disk the folder cannot grow
		err = publish(path, retired)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// removeAll also gets past folders that their owner may not write to or read.
// It changes the mode of no file, since other trees may share it.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
