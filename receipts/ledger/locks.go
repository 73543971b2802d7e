package ledger

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/internal/plainfile"
)

// lockPatience is how long a writer waits for one that may have been suspended.
const lockPatience = time.Minute

var errLockTimeout = errors.New("another process has held its lock for a minute")

// lockFolder queues writers in the kernel. SQLite's own lock would keep them
// apart too, but its waiters poll and sleep.
func lockFolder(dir string) (*os.File, error) {
	folder, err := plainfile.Open(dir, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	if filelock.Take(folder, filelock.TryExclusive) == nil {
		return folder, nil
	}
	locked := make(chan error, 1)
	go func() { locked <- filelock.Take(folder, filelock.Exclusive) }()
	select {
	case err := <-locked:
		if err != nil {
			filelock.Release(folder)
			return nil, err
		}
		return folder, nil
	case <-time.After(lockPatience):
		go func() {
			<-locked
			filelock.Release(folder)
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
		file, err := plainfile.Open(l.slotPath(slot), os.O_CREATE)
		if errors.Is(err, fs.ErrNotExist) && os.Mkdir(l.path(slotsFolder), 0o700) == nil {
			file, err = plainfile.Open(l.slotPath(slot), os.O_CREATE)
		}
		if err != nil {
			return 0, err
		}
		if err = filelock.Take(file, filelock.TryExclusive); err == nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.slots[id] = file
			return slot, nil
		}
		filelock.Release(file)
		if !errors.Is(err, filelock.ErrBusy) {
			return 0, err
		}
	}
}

// began reports whether this Ledger holds the slot of an intent.
func (l *Ledger) began(id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.slots[id] != nil
}

func (l *Ledger) releaseSlot(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if file, ok := l.slots[id]; ok {
		filelock.Release(file)
		delete(l.slots, id)
	}
}

// abandoned returns the intents whose slots nobody holds.
func (l *Ledger) abandoned(open []intent) ([]intent, error) {
	var dead []intent
	for _, candidate := range open {
		if l.began(candidate.id) {
			continue
		}
		file, err := os.Open(l.slotPath(candidate.slot))
		if err == nil {
			// Shared, so that two who ask do not take each other for the owner.
			err = filelock.Take(file, filelock.TryShared)
			filelock.Release(file)
		}
		switch {
		case err == nil, errors.Is(err, fs.ErrNotExist):
			dead = append(dead, candidate)
		case !errors.Is(err, filelock.ErrBusy):
			return nil, err
		}
	}
	return dead, nil
}

func (l *Ledger) slotPath(slot int) string {
	return l.path(slotsFolder + "/" + strconv.Itoa(slot))
}
