package filelock

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Mode is how a lock is taken.
type Mode int

// The modes. Those that only try fail with ErrBusy.
const (
	Shared       Mode = unix.LOCK_SH
	Exclusive    Mode = unix.LOCK_EX
	TryShared    Mode = unix.LOCK_SH | unix.LOCK_NB
	TryExclusive Mode = unix.LOCK_EX | unix.LOCK_NB
)

// ErrBusy is in the chain of the error for a lock that another holds.
var ErrBusy = unix.EWOULDBLOCK

// Take locks an open file or folder.
func Take(file *os.File, mode Mode) error {
	for {
		if err := unix.Flock(int(file.Fd()), int(mode)); !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("flock", err)
		}
	}
}

// Release unlocks the file, and closes it. Closing alone would not do: a sandbox
// that is being started shares the descriptor for a moment.
func Release(file *os.File) {
	_ = Take(file, unix.LOCK_UN)
	_ = file.Close()
}

// InTurn runs work while no other InTurn on the folder does. On a file system that
// has no locks it runs all the same, so work must be safe then, if wasteful.
func InTurn(folder string, work func() error) error {
	file, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer Release(file)
	_ = Take(file, Exclusive)
	return work()
}
