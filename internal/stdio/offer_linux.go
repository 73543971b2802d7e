package stdio

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// offer shows the guest the start of a pipe or file without taking it, then takes
// what the guest read. So a guest that ignores stdin leaves it for the shell's
// next command, as in `while read x; do cap run …; done`. It reports whether the
// guest may want more.
func (p *Pipes) offer(source FileReader, pipe *os.File) (more bool) {
	start := Peek(source.File())
	conn, err := pipe.SyscallConn()
	if len(start) == 0 || err != nil {
		return true
	}
	// A pipe of one page can be written again only once it is empty.
	if resize(pipe, os.Getpagesize()) != nil {
		return true
	}
	p.offering.Lock()
	defer p.offering.Unlock()
	if _, err := pipe.Write(start); err != nil {
		return false
	}
	unread := len(start)
	_ = conn.Write(func(fd uintptr) bool {
		// The order matters: what is unread is final only once the guest has gone.
		state := []unix.PollFd{{Fd: int32(fd)}}
		_, _ = unix.Poll(state, 0)
		unread, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ)
		return unread == 0 || state[0].Revents != 0
	})
	_, err = io.CopyN(io.Discard, source, int64(len(start)-unread))
	_ = resize(pipe, 64<<10)
	return unread == 0 && err == nil
}

// Peek waits for a file's next bytes. It gives none where that cannot be done.
func Peek(file *os.File) []byte {
	start := make([]byte, 4096)
	if offset, err := file.Seek(0, io.SeekCurrent); err == nil {
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		n, _ := file.ReadAt(start, offset)
		return start[:n]
	}
	var copied [2]int
	conn, err := file.SyscallConn()
	if err != nil || unix.Pipe2(copied[:], unix.O_CLOEXEC) != nil {
		return nil
	}
	defer unix.Close(copied[0])
	_ = conn.Read(func(fd uintptr) bool {
		_, err := unix.Tee(int(fd), copied[1], len(start), 0)
		return !errors.Is(err, unix.EAGAIN)
	})
	_ = unix.Close(copied[1])
	n, _ := unix.Read(copied[0], start)
	return start[:max(n, 0)]
}

func resize(pipe *os.File, bytes int) error {
	conn, err := pipe.SyscallConn()
	if err != nil {
		return err
	}
	closed := conn.Control(func(fd uintptr) { _, err = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, bytes) })
	return errors.Join(closed, err)
}
