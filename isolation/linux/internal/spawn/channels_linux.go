package spawn

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// sigsetSize is the size of the kernel's signal set.
const sigsetSize = 8

func onlySIGCHLD() *unix.Sigset_t {
	set := new(unix.Sigset_t)
	set.Val[0] = 1 << (unix.SIGCHLD - 1)
	return set
}

// channels are init's descriptors.
type channels struct {
	// lifeline brings the broker's go-aheads, and hangs up when it is gone.
	lifeline int
	done     int
	deadline int
	children int
}

func openChannels() (channels, *Sandbox, error) {
	lifeline, done := []int{-1, -1}, []int{-1, -1}
	lifelineErr := unix.Pipe2(lifeline, unix.O_CLOEXEC)
	doneErr := unix.Pipe2(done, unix.O_CLOEXEC)
	deadline, deadlineErr := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	children, childrenErr := unix.Signalfd(-1, onlySIGCHLD(), unix.SFD_CLOEXEC|unix.SFD_NONBLOCK)

	theirs := channels{lifeline: lifeline[0], done: done[1], deadline: deadline, children: children}
	sandbox := &Sandbox{deadline: deadline, lifeline: os.NewFile(uintptr(lifeline[1]), "lifeline"), done: os.NewFile(uintptr(done[0]), "done")}
	if err := errors.Join(lifelineErr, doneErr, deadlineErr, childrenErr); err != nil {
		theirs.close()
		sandbox.closeChannels()
		return channels{}, nil, fmt.Errorf("open init's descriptors: %w", err)
	}
	return theirs, sandbox, nil
}

// close leaves the deadline, which the broker sets.
func (c channels) close() {
	for _, fd := range []int{c.lifeline, c.done, c.children} {
		_ = unix.Close(fd)
	}
}
