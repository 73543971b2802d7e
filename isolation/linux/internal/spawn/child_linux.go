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
	again:
		result, _, errno := syscall.RawSyscall6(step.trap, *a[0], *a[1], *a[2], *a[3], *a[4], *a[5])
		if errno == syscall.ETXTBSY && s.busyRetries > 0 {
			s.busyRetries--
			_, _, _ = syscall.RawSyscall6(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&s.busyPause)), 0, 0, 0, 0, 0)
			goto again
		}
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
