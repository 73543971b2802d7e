package spawn

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The functions in this file run in processes that share the broker's memory
// but have no Go runtime. They must not allocate, grow the stack, panic or
// store a pointer.

// cloneArgs is the kernel's struct clone_args.
type cloneArgs struct {
	flags, _, _, _, exitSignal, stack, stackSize, tls, _, _, cgroup uint64
}

// child is one such process: it runs its script, then supervises if it is init.
type child struct {
	entry  func(*child) // first, for the assembly
	args   cloneArgs
	script *Script
	// command is the guest's last script. The broker sets it while the first one waits.
	command *Script
	init    *supervisor
	stack   []byte
}

func newChild(flags uint64, script *Script) *child {
	c := &child{entry: enter, script: script, stack: make([]byte, 8<<10)}
	base := uint64(uintptr(unsafe.Pointer(&c.stack[0])))
	c.args = cloneArgs{
		// The broker's signal handlers would run Go code. Compiled code loads a
		// word of thread-local storage, and the calling thread's may not last.
		flags:      flags | unix.CLONE_VM | unix.CLONE_CLEAR_SIGHAND | unix.CLONE_SETTLS,
		exitSignal: uint64(unix.SIGCHLD),
		stack:      base, stackSize: uint64(len(c.stack)), tls: base + uint64(len(c.stack))/2,
	}
	return c
}

// clone starts c. It returns a pid or a negated errno.
func clone(args *cloneArgs, c *child) int

//go:nosplit
//go:norace
func enter(c *child) {
	switch {
	case !c.script.run():
	case c.init != nil:
		c.init.supervise()
	case c.command != nil:
		c.command.run()
	}
	for {
		_, _ = sys(unix.SYS_EXIT_GROUP, 0, 0, 0)
	}
}

//go:nosplit
//go:norace
func sys(trap, a, b, c uintptr) (uintptr, syscall.Errno) {
	result, _, errno := syscall.RawSyscall6(trap, a, b, c, 0, 0, 0)
	return result, errno
}

//go:nosplit
//go:norace
func (s *Script) run() bool {
	for i, step := range s.steps {
		a := &step.args
		result, _, errno := syscall.RawSyscall6(step.trap, *a[0], *a[1], *a[2], *a[3], *a[4], *a[5])
		step.result = result
		if step.copyTo != nil {
			*step.copyTo = int32(result)
		}
		if step.zeroFails && result == 0 {
			errno = syscall.ECANCELED
		}
		if errno != 0 && errno != step.tolerated[0] && errno != step.tolerated[1] && errno != step.tolerated[2] {
			s.failed, s.errno = i+1, errno
			return false
		}
	}
	return true
}

// supervisor is init's state. The broker reads the outcome once init has closed
// its end of the done pipe.
type supervisor struct {
	guest *child
	// started runs after the guest has executed its command, and ended after
	// the last process has gone.
	started, ended *Script
	watched        [3]unix.PollFd
	signal         unix.SignalfdSiginfo
	status         uint32

	guestPID    int
	running     uint32
	guestReaped bool
	guestStatus uint32
	// reaped counts processes, from the time that the guest's first has gone.
	reaped int
}

// The descriptors that init watches.
const (
	watchLifeline = iota
	watchDeadline
	watchChildren
)

//go:nosplit
//go:norace
func (s *supervisor) supervise() {
	s.guestPID = clone(&s.guest.args, s.guest)
	if s.guestPID > 0 && s.started.run() {
		s.running = 1
		for !s.guestReaped && s.childChanged() {
			s.reap(unix.WNOHANG)
		}
	}
	_, _ = sys(unix.SYS_KILL, ^uintptr(0), uintptr(unix.SIGKILL), 0)
	s.reap(0)
	s.ended.run()
}

// childChanged waits for an event. Any but a child's, and any error, ends the sandbox.
//
//go:nosplit
//go:norace
func (s *supervisor) childChanged() bool {
	_, errno := sys(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&s.watched)), uintptr(len(s.watched)), 0)
	if errno != 0 || s.watched[watchLifeline].Revents != 0 || s.watched[watchDeadline].Revents != 0 {
		return false
	}
	_, _ = sys(unix.SYS_READ, uintptr(s.watched[watchChildren].Fd), uintptr(unsafe.Pointer(&s.signal)), unsafe.Sizeof(s.signal))
	return true
}

//go:nosplit
//go:norace
func (s *supervisor) reap(options uintptr) {
	for {
		pid, errno := sys(unix.SYS_WAIT4, ^uintptr(0), uintptr(unsafe.Pointer(&s.status)), options|unix.WALL)
		if errno != 0 || pid == 0 {
			return
		}
		if int(pid) == s.guestPID && !s.guestReaped {
			s.guestReaped, s.guestStatus, s.reaped = true, s.status, 0
		}
		s.reaped++
	}
}
