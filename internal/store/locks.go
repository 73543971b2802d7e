package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/internal/filelock"
)

// A lock is an open file or folder with a kernel lock on it. Nothing blocks on its
// way to an exclusive one, so that every long wait can be cancelled.
type lock struct {
	*os.File
	info fs.FileInfo
}

// acquire opens and locks path. Only the holder of a lock renames or removes
// what it locks; if one did so just now, the error is fs.ErrNotExist.
func acquire(path string, flags int, how filelock.Mode) (*lock, error) {
	file, err := os.OpenFile(path, flags|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	l := &lock{File: file}
	if err = filelock.Take(file, how); err == nil {
		l.info, err = l.inPlace()
	}
	if err != nil {
		l.release()
		return nil, err
	}
	return l, nil
}

// inPlace describes what is locked, if it still has the name it was opened by.
func (l *lock) inPlace() (fs.FileInfo, error) {
	held, err := l.Stat()
	if err != nil {
		return nil, err
	}
	named, err := os.Lstat(l.Name())
	if err == nil && !os.SameFile(held, named) {
		err = fs.ErrNotExist
	}
	return held, err
}

func (l *lock) release() { filelock.Release(l.File) }

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// A Hold shares holdFile, and passes through gateFile on its way there.
const (
	holdFile = "hold.lock"
	gateFile = "gate.lock"
)

func (s *Store) lockFile(name string, how filelock.Mode) (*lock, error) {
	l, err := acquire(s.path(name), os.O_CREATE, how)
	if !errors.Is(err, fs.ErrNotExist) {
		return l, s.explain(err)
	}
	if err = os.MkdirAll(s.dir, 0o700); err == nil {
		l, err = acquire(s.path(name), os.O_CREATE, how)
	}
	return l, s.explain(err)
}

// Hold keeps GC from removing anything until release is called. Holds may nest.
func (s *Store) Hold() (release func(), err error) {
	// A warm run writes nothing, and would never meet what a killed one has left.
	s.swept.Do(func() { s.sweep() })
	gate, err := s.lockFile(gateFile, filelock.Shared)
	if err != nil {
		return nil, err
	}
	defer gate.release()
	hold, err := s.lockFile(holdFile, filelock.Shared)
	if err != nil {
		return nil, err
	}
	return hold.release, nil
}

// exclude waits until there is no Hold, and keeps new ones waiting. The kernel
// favours shared locks, so on a busy store that moment would never come by
// itself. It shuts the gate for short spells only, as a download can be long.
func (s *Store) exclude(ctx context.Context) (*lock, error) {
	const spell = 200 * time.Millisecond
	for {
		gate, err := s.pollLock(ctx, gateFile, spell)
		if err == nil {
			var hold *lock
			hold, err = s.pollLock(ctx, holdFile, spell)
			gate.release()
			if err == nil {
				return hold, nil
			}
		}
		if !errors.Is(err, filelock.ErrBusy) {
			return nil, err
		}
		if err := pause(ctx, 4*spell); err != nil {
			return nil, err
		}
	}
}

func (s *Store) pollLock(ctx context.Context, name string, patience time.Duration) (*lock, error) {
	for start := time.Now(); ; {
		l, err := s.lockFile(name, filelock.TryExclusive)
		if !errors.Is(err, filelock.ErrBusy) || time.Since(start) > patience {
			return l, err
		}
		if err := pause(ctx, 2*time.Millisecond); err != nil {
			return nil, err
		}
	}
}
