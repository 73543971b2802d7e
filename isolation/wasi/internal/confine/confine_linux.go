package confine

import (
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/authority"
)

// Process confines every thread of the process.
func Process(mounts []authority.Mount) Applied {
	// no_new_privs is set on one thread, and spreads with the filter.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var applied Applied
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		applied.NoNewPrivileges = os.NewSyscallError("prctl", err).Error()
	}
	if len(mounts) > 0 {
		if err := restrictFiles(mounts); err != nil {
			applied.Files = err.Error()
		}
	}
	if err := restrictSyscalls(mounts); err != nil {
		applied.Syscalls, applied.NoNewPrivileges = err.Error(), err.Error()
		if len(mounts) == 0 {
			applied.Files = err.Error()
		}
	}
	return applied
}

// KillAfter has the kernel kill the process later. Once Process has run, that
// cannot be undone. It backs up other deadlines, so a failure is not reported.
func KillAfter(delay time.Duration) {
	event := struct {
		value          uint64
		signal, notify int32
		_              [48]byte
	}{signal: int32(unix.SIGKILL)}
	var timer int32
	_, _, errno := unix.RawSyscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&timer)))
	if errno == 0 {
		when := unix.ItimerSpec{Value: unix.NsecToTimespec(delay.Nanoseconds())}
		_, _, _ = unix.RawSyscall6(unix.SYS_TIMER_SETTIME, uintptr(timer), 0, uintptr(unsafe.Pointer(&when)), 0, 0, 0)
	}
}
