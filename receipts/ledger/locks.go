package ledger

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// lockPatience is how long a writer waits for one that may have been suspended.
const lockPatience = time.Minute

var errLockTimeout = errors.New("another process has held its lock for a minute")

// lockFolder queues writers in the kernel. SQLite's own lock would keep them
// apart too, but its waiters poll and sleep.
func lockFolder(dir string) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if flock(folder, unix.LOCK_EX|unix.LOCK_NB) == nil {
		return folder, nil
	}
	locked := make(chan error, 1)
	go func() { locked <- flock(folder, unix.LOCK_EX) }()
	select {
	case err := <-locked:
		if err != nil {
			unlock(folder)
			return nil, err
		}
		return folder, nil
	case <-time.After(lockPatience):
		go func() {
			<-locked
			unlock(folder)
		}()
		return nil, errLockTimeout
	}
}

// claimSlot locks a file that no open intent names. The kernel holds that lock
// for exactly as long as this process lives, whatever becomes of its pid. The
// files are reused, as making one for each run would slow the syncs.
func (l *Ledger) claimSlot(id string, open []intent) (int, error) {
	taken := make([]int, len(open))
	for i := range open {
		taken[i] = open[i].slot
	}
	slices.Sort(taken)
	for slot := 0; ; slot++ {
		if _, found := slices.BinarySearch(taken, slot); found {
			continue
		}
		file, err := os.OpenFile(l.slotPath(slot), os.O_CREATE, 0o600)
		if errors.Is(err, fs.ErrNotExist) && os.Mkdir(l.path(slotsFolder), 0o700) == nil {
			file, err = os.OpenFile(l.slotPath(slot), os.O_CREATE, 0o600)
		}
		if err != nil {
			return 0, err
		}
		if err = flock(file, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			l.slots[id] = file
			return slot, nil
		}
		unlock(file)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return 0, err
		}
	}
}

func (l *Ledger) releaseSlot(id string) {
	if file, ok := l.slots[id]; ok {
		unlock(file)
		delete(l.slots, id)
	}
}

// abandoned returns the intents whose slots nobody holds.
func (l *Ledger) abandoned(open []intent) ([]intent, error) {
	var dead []intent
	for _, candidate := range open {
		file, err := os.Open(l.slotPath(candidate.slot))
		if err == nil {
			// Shared, so that two who ask do not take each other for the owner.
			err = flock(file, unix.LOCK_SH|unix.LOCK_NB)
			unlock(file)
		}
		switch {
		case err == nil, errors.Is(err, fs.ErrNotExist):
			dead = append(dead, candidate)
		case !errors.Is(err, unix.EWOULDBLOCK):
			return nil, err
		}
	}
	return dead, nil
}

func (l *Ledger) slotPath(slot int) string {
	return filepath.Join(l.dir, slotsFolder, strconv.Itoa(slot))
}

func flock(file *os.File, how int) error {
	for {
		if err := unix.Flock(int(file.Fd()), how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// unlock does not leave it to Close, because a child that was forked and has
// not yet called exec shares the lock.
func unlock(file *os.File) {
	_ = flock(file, unix.LOCK_UN)
	_ = file.Close()
}
