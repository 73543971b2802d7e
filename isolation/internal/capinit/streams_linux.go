package main

import (
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/isolation/internal/wire"
)

// openStreams makes the guest's descriptors, and starts copying.
func (g *guest) openStreams(call bool) error {
	last := wire.Stderr
	if call {
		last = wire.Reply
	}
	for id := wire.Stdin; id <= last; id++ {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			return err
		}
		ours, theirs, pump := ends[0], ends[1], drain
		if id == wire.Stdin || id == wire.Input {
			ours, theirs, pump = theirs, ours, feed
		}
		pipe, err := newEnd(ours)
		if err != nil {
			return err
		}
		g.streams = append(g.streams, uintptr(theirs))
		go func() {
			defer pipe.Close()
			if stream := g.mux.Stream(id); id != wire.Stdin || wire.Borrow(stream, pipe.offer) == nil {
				pump(pipe, stream)
			}
		}()
	}
	return nil
}

func feed(pipe *end, stream *wire.Stream) {
	_ = wire.Copy(pipe, stream, wire.LargestFrame)
	_ = stream.CloseRead()
}

func drain(pipe *end, stream *wire.Stream) {
	_ = wire.Copy(stream, pipe, wire.LargestFrame)
	_ = stream.CloseWrite()
}

// end is the init's side of a pipe or socket. Its calls never block.
type end struct {
	file *os.File
	conn syscall.RawConn
}

// oneCall bounds the threads in use: Go takes another for each call that is slow,
// as any is while the container is throttled.
var oneCall sync.Mutex

func newEnd(fd int) (*end, error) {
	oneCall.Lock()
	defer oneCall.Unlock()
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "")
	conn, err := file.SyscallConn()
	return &end{file, conn}, err
}

// when makes a call each time that the descriptor is ready, until it need not wait.
func when(ready func(func(uintptr) bool) error, call func(fd int) (int, error)) (n int, err error) {
	closed := ready(func(fd uintptr) bool {
		oneCall.Lock()
		defer oneCall.Unlock()
		n, err = call(int(fd))
		return err != unix.EAGAIN //nolint:errorlint // it is a bare errno
	})
	if closed != nil {
		return 0, closed
	}
	return max(n, 0), err
}

func (e *end) Read(p []byte) (int, error) {
	n, err := when(e.conn.Read, func(fd int) (int, error) { return unix.Read(fd, p) })
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (e *end) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = when(e.conn.Write, func(fd int) (int, error) { return unix.Write(fd, p[written:]) })
	}
	return written, err
}

func (e *end) shutdown(how int) (err error) {
	_ = e.conn.Control(func(fd uintptr) {
		oneCall.Lock()
		defer oneCall.Unlock()
		err = unix.Shutdown(int(fd), how)
	})
	return err
}

func (e *end) CloseRead() error  { return e.shutdown(unix.SHUT_RD) }
func (e *end) CloseWrite() error { return e.shutdown(unix.SHUT_WR) }

// Close must come after every other call has returned.
func (e *end) Close() error {
	oneCall.Lock()
	defer oneCall.Unlock()
	return e.file.Close()
}

// offer writes to a pipe, and waits until the guest has read it all or gone.
func (e *end) offer(start []byte) (taken int) {
	resize := func(bytes int) (err error) {
		_ = e.conn.Control(func(fd uintptr) { _, err = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, bytes) })
		return err
	}
	// A pipe of one page can be written again only once it is empty.
	shrunk := resize(os.Getpagesize()) == nil
	written, _ := e.Write(start)
	if !shrunk {
		return written
	}
	unread, _ := when(e.conn.Write, func(fd int) (int, error) {
		// The order matters: what is unread is final only once the guest has gone.
		state := []unix.PollFd{{Fd: int32(fd)}}
		_, _ = unix.Poll(state, 0)
		unread, err := unix.IoctlGetInt(fd, unix.TIOCINQ)
		if unread > 0 && state[0].Revents == 0 {
			err = unix.EAGAIN
		}
		return unread, err
	})
	_ = resize(wire.LargestFrame)
	return max(0, written-unread)
}
