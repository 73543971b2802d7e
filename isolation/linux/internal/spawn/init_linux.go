package spawn

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Init runs this file's nosplit functions, under the rules of a child.

// supervisor is init's state. The broker reads the outcome once init has closed done.
type supervisor struct {
	guest *child
	// started runs after the guest has executed its command.
	started *Script
	done    uintptr
	watched [3]unix.PollFd
	signal  unix.SignalfdSiginfo
	status  uint32
	exit    exitWatch

	guestPID    int
	running     uint32
	guestReaped bool
	guestStatus uint32
	usage       unix.Rusage
	// reaped counts processes, from the time that the guest's first has gone.
	reaped int
}

// The descriptors that init watches.
const (
	watchLifeline = iota
	watchDeadline
	watchChildren
)

// supervise makes no system call itself. That keeps its frame small, so that the
// deepest chain of calls fits the nosplit limit even in a build for a debugger.
//
//go:nosplit
//go:norace
func (s *supervisor) supervise() {
	s.guestPID = clone(&s.guest.args, s.guest)
	if s.guestPID > 0 && s.started.run() {
		s.exit.open()
		s.running = 1
		for !s.guestReaped && s.goesOn() {
			if s.watched[watchLifeline].Revents != 0 {
				s.attach()
			}
			s.reap(unix.WNOHANG)
		}
	}
	if !s.exit.held {
		killTheRest()
		s.reap(0)
	}
	s.report()
}

//go:nosplit
//go:norace
func killTheRest() { _, _ = sys(unix.SYS_KILL, ^uintptr(0), uintptr(unix.SIGKILL), 0) }

// report comes before init's exit, so the broker goes on while the namespaces are torn down.
//
//go:nosplit
//go:norace
func (s *supervisor) report() {
	if !s.exit.held {
		_, _ = sys(unix.SYS_GETRUSAGE, ^uintptr(0), uintptr(unsafe.Pointer(&s.usage)), 0) // RUSAGE_CHILDREN
	}
	_, _ = sys(unix.SYS_CLOSE, s.done, 0, 0)
	if s.exit.held {
		_, _ = sys(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&s.watched)), watchLifeline+1, 0)
	}
}

// goesOn waits for an event. Any but a child's or a go-ahead, and any error, ends the sandbox.
//
//go:nosplit
//go:norace
func (s *supervisor) goesOn() bool {
	_, errno := sys(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&s.watched)), uintptr(len(s.watched)), 0)
	if errno != 0 || s.watched[watchLifeline].Revents&^unix.POLLIN != 0 || s.watched[watchDeadline].Revents != 0 {
		return false
	}
	_, _ = sys(unix.SYS_READ, uintptr(s.watched[watchChildren].Fd), uintptr(unsafe.Pointer(&s.signal)), unsafe.Sizeof(s.signal))
	return true
}

//go:nosplit
//go:norace
func (s *supervisor) reap(options uintptr) {
	const stopped = 0x7f
	for !s.exit.held {
		pid, _, errno := syscall.RawSyscall6(unix.SYS_WAIT4, ^uintptr(0), uintptr(unsafe.Pointer(&s.status)),
			options|unix.WALL, uintptr(unsafe.Pointer(&s.usage)), 0, 0)
		if errno != 0 || pid == 0 {
			return
		}
		if s.status&0xff == stopped && !s.exit.hold(pid, &s.status) {
			continue
		}
		if int(pid) == s.guestPID && !s.guestReaped {
			s.guestReaped, s.guestStatus, s.reaped = true, s.status, 0
		}
		s.reaped++
	}
}

// exitWatch learns of a guest's exit as it begins. A parent is otherwise told only once
// the kernel has freed the memory, which for Python takes longer than most calls.
// Whatever fails here, the guest is simply waited for.
type exitWatch struct {
	// lastPIDPath is nil if the guest is not to be watched.
	lastPIDPath *byte
	lastPID     uintptr
	text        [2]byte
	message     uint64
	// held says that the guest is stopped inside its exit, and that init is the only other task.
	held bool
}

//go:nosplit
//go:norace
func (w *exitWatch) open() {
	if w.lastPIDPath != nil {
		const workingFolder = ^uintptr(-unix.AT_FDCWD - 1)
		w.lastPID, _ = sys(unix.SYS_OPENAT, workingFolder, uintptr(unsafe.Pointer(w.lastPIDPath)), unix.O_RDONLY)
	}
}

// attach answers the broker's last go-ahead. From then on, only its hang-up is heard.
//
//go:nosplit
//go:norace
func (s *supervisor) attach() {
	s.watched[watchLifeline].Events = 0
	_, _, _ = syscall.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(s.guestPID), 0, unix.PTRACE_O_TRACEEXIT, 0, 0)
}

// hold turns the status of a stop into that of the exit, or else stops tracing for good.
//
//go:nosplit
//go:norace
func (w *exitWatch) hold(pid uintptr, status *uint32) bool {
	event, signal := *status>>16, uintptr(*status>>8&0xff)
	// The guest is process 2, so no task has been made since if that is still the last.
	if event == unix.PTRACE_EVENT_EXIT {
		_, _, _ = syscall.RawSyscall6(unix.SYS_READ, w.lastPID, uintptr(unsafe.Pointer(&w.text)), uintptr(len(w.text)), 0, 0, 0)
		_, _, errno := syscall.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GETEVENTMSG, pid, 0, uintptr(unsafe.Pointer(&w.message)), 0, 0)
		if w.held = errno == 0 && w.text[0] == '2' && w.text[1] == '\n'; w.held {
			*status = uint32(w.message)
			return true
		}
	}
	if event != 0 {
		signal = 0 // none was on its way
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, pid, 0, signal, 0, 0)
	return false
}
