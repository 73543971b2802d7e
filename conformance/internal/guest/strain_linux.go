package guest

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// hog maps its memory itself, so that the race detector's shadow does not multiply it.
func hog(size int) error {
	_, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
	if err == nil {
		// A backend that samples gets time to notice.
		time.Sleep(time.Second)
	}
	return err
}

func fill(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	defer os.Remove(path)
	defer file.Close()
	total := 0
	for block := make([]byte, 256<<10); err == nil && total < FillBytes; {
		var n int
		n, err = file.Write(block)
		total += n
	}
	return strconv.Itoa(total), nil
}

func spin(duration time.Duration) string {
	used := func() int64 {
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now)
		return now.Nano() / 1000
	}
	began, before := time.Now(), used()
	for time.Since(began) < duration {
		continue
	}
	return fmt.Sprint(used()-before, time.Since(began).Microseconds())
}

// crash faults for real, since a guest that is PID 1 can ignore a signal that is sent.
func crash() {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	var byDefault [4]uintptr
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGSEGV), uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0)
	if page, err := unix.Mmap(-1, 0, 1, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON); err == nil {
		page[0] = 1
	}
}

// forkMany ends its children before it answers, or Go could find no room for a thread.
func forkMany(most int) int {
	children := make([]uintptr, 0, most)
	for len(children) < most {
		pid, errno := fork(&unix.Timespec{Sec: orphanSeconds})
		if errno != 0 {
			break
		}
		children = append(children, pid)
	}
	for _, pid := range children {
		_, _, _ = unix.RawSyscall(unix.SYS_KILL, pid, uintptr(unix.SIGKILL), 0)
		_, _, _ = unix.RawSyscall6(unix.SYS_WAIT4, pid, 0, 0, 0, 0, 0)
	}
	return len(children)
}

// orphanSeconds bounds what a broken backend leaves behind.
const orphanSeconds = 30

func orphan() error {
	if _, errno := fork(&unix.Timespec{Sec: orphanSeconds}); errno != 0 {
		return errno
	}
	return nil
}

// fork starts a process of one thread, which waits, writes a stray byte to stdout
// and exits. It has no Go runtime, so it makes only raw calls.
//
//go:nosplit
//go:norace
func fork(wait *unix.Timespec) (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if pid == 0 && errno == 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_SETSID, 0, 0, 0, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(wait)), 0, 0, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, 1, uintptr(unsafe.Pointer(wait)), 1, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
	return pid, errno
}
