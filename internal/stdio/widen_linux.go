package stdio

import (
	"os"

	"golang.org/x/sys/unix"
)

// widen saves context switches on bulk streams. A refusal only costs speed.
func widen(pipe *os.File) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
