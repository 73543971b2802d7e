package spawn

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"
)

// ReleaseIf is Release once admit has returned nil. Where it may trace the guest, the
// kernel loads the command meanwhile, and stops it before its first instruction.
// The broker is the tracer because init sleeps until then, and could not answer a stop.
func (s *Sandbox) ReleaseIf(command Command, admit func() error) error {
	runtime.LockOSThread() // a tracer is a thread
	defer runtime.UnlockOSThread()
	pid := s.seizeGuest()
	if pid == 0 {
		err := admit()
		if err == nil {
			s.Release(command)
		}
		return err
	}
	s.execute(command)
	admitted := false
	defer func() {
		if !admitted {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		letGo(pid)
		s.watchExit()
	}()
	err := admit()
	admitted = err == nil
	return err
}

// announce lets the broker learn the guest's pid, which is 2 to the guest. The kernel
// translates the owner of a descriptor, and a timer's owner means nothing else.
func (s *Script) announce(deadline int) {
	s.Call("name the guest", unix.SYS_FCNTL, deadline, unix.F_SETOWN, s.Call("name the guest", unix.SYS_GETPID))
}

// seizeGuest gives 0 if the guest cannot be traced.
func (s *Sandbox) seizeGuest() int {
	pid, err := unix.FcntlInt(uintptr(s.deadline), unix.F_GETOWN, 0)
	// EXITKILL keeps a broker's death from letting the guest go.
	if err != nil || pid <= 0 || ptrace(unix.PTRACE_SEIZE, pid, unix.PTRACE_O_TRACEEXEC|unix.PTRACE_O_EXITKILL) != nil {
		return 0
	}
	return pid
}

// letGo waits for the tracee's first stop, or its end, and stops tracing it.
func letGo(pid int) {
	var status unix.WaitStatus
	for {
		_, err := unix.Wait4(pid, &status, unix.WALL, nil)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil || status.Exited() || status.Signaled():
			return
		}
		signal := uintptr(status >> 8 & 0xff)
		if status>>16 != 0 {
			signal = 0 // it stopped for an event
		}
		// This fails if it has just been killed, and then its end must be collected.
		if ptrace(unix.PTRACE_DETACH, pid, signal) == nil {
			return
		}
	}
}

func ptrace(request uintptr, pid int, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, request, uintptr(pid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
