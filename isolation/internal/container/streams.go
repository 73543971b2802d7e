package container

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"

	"github.com/capbroker/capbroker/internal/stdio"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/wire"
	"github.com/capbroker/capbroker/workload"
)

// copyStreams returns what waits until all the guest's output is delivered, and
// says whether any was lost on the way. It does not wait for stdin.
func (s *session) copyStreams(job *isolation.Job) (wait func() (whole bool)) {
	sinks := map[int]io.Writer{wire.Stdout: job.Stdout, wire.Stderr: job.Stderr}
	if job.Workload.Convention == workload.Call {
		sinks[wire.Reply] = job.Reply
		go feed(s.mux.Stream(wire.Input), bytes.NewReader(job.Input))
	}
	var lending sync.Mutex
	go feedStdin(s.mux.Stream(wire.Stdin), job.Stdin, &lending)
	whole := make(chan bool, len(sinks))
	for id, sink := range sinks {
		go func() { whole <- drain(cmp.Or(sink, io.Discard), s.mux.Stream(id)) }()
	}
	return func() bool {
		all := true
		for range sinks {
			all = <-whole && all
		}
		lending.Lock()
		defer lending.Unlock()
		return all
	}
}

// drain closes the guest's end if the sink fails, which is no loss.
func drain(sink io.Writer, stream *wire.Stream) (whole bool) {
	buffer := make([]byte, wire.LargestFrame)
	for {
		n, err := stream.Read(buffer)
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		if _, err := sink.Write(buffer[:n]); err != nil {
			_ = stream.CloseRead()
			return true
		}
	}
}

func feed(stream *wire.Stream, source io.Reader) {
	if source != nil {
		_ = wire.Copy(stream, source, wire.LargestFrame)
	}
	_ = stream.CloseWrite()
}

// feedStdin takes the start of a pipe or file only as far as the guest reads it,
// so that one that ignores stdin leaves it for the shell's next command.
func feedStdin(stream *wire.Stream, source io.Reader, lending *sync.Mutex) {
	var start []byte
	if file, ok := source.(stdio.FileReader); ok && file.File() != nil {
		start = stdio.Peek(file.File())
	}
	lending.Lock()
	taken, err := wire.Lend(stream, start)
	if err == nil && taken > 0 {
		_, err = io.CopyN(io.Discard, source, int64(taken))
	}
	lending.Unlock()
	if err != nil || taken < len(start) {
		source = nil
	}
	feed(stream, source)
}

// listener gives the proxy the guest's connections.
type listener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newListener() *listener {
	return &listener{conns: make(chan net.Conn), closed: make(chan struct{})}
}

// deliver goes through a socket pair, which has the deadlines and half-closes that
// an HTTP server expects.
func (l *listener) deliver(stream *wire.Stream) {
	go func() {
		ours, theirs, err := socketPair()
		if err != nil {
			_ = stream.Close()
			return
		}
		select {
		case l.conns <- theirs:
		case <-l.closed:
			_ = theirs.Close()
		}
		wire.Join(ours.(*net.UnixConn), stream)
	}()
}

func socketPair() (a, b net.Conn, err error) {
	// macOS cannot set close-on-exec at once.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	first, second := os.NewFile(uintptr(fds[0]), "guest"), os.NewFile(uintptr(fds[1]), "proxy")
	defer first.Close()
	defer second.Close()
	if a, err = net.FileConn(first); err != nil {
		return nil, nil, err
	}
	if b, err = net.FileConn(second); err != nil {
		_ = a.Close()
	}
	return a, b, err
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (*listener) Addr() net.Addr { return &net.TCPAddr{} }

// serveProxy starts the job's proxy, if it has one, and returns what stops it.
func (s *session) serveProxy(job *isolation.Job) (stop func()) {
	var serving sync.WaitGroup
	if job.Proxy != nil {
		serving.Go(func() { job.Proxy(s.proxy) })
	}
	return func() {
		_ = s.proxy.Close()
		serving.Wait()
	}
}
