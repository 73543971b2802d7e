package wire

import (
	"bytes"
	"cmp"
	"io"
	"sync"
)

// Stream is a pipe in each direction.
type Stream struct {
	mux *Mux
	id  uint32

	// The mux's lock guards the rest.
	changed sync.Cond
	unread  bytes.Buffer
	// credit is what may still be sent, and owed what was read but not yet credited.
	credit, owed      int
	readErr, writeErr error
}

func (s *Stream) stop(readErr, writeErr error) {
	s.readErr, s.writeErr = cmp.Or(s.readErr, readErr), cmp.Or(s.writeErr, writeErr)
	s.changed.Broadcast()
}

// Read gives io.EOF only if the other side finished the stream.
func (s *Stream) Read(p []byte) (int, error) {
	s.mux.mu.Lock()
	for s.unread.Len() == 0 {
		if err := s.readErr; err != nil {
			s.mux.mu.Unlock()
			return 0, err
		}
		s.changed.Wait()
	}
	n, _ := s.unread.Read(p)
	due := 0
	if s.owed += n; s.owed >= LargestFrame {
		due, s.owed = s.owed, 0
	}
	s.mux.mu.Unlock()
	if due > 0 {
		_ = s.mux.send(credit, s.id, due, nil) // Serve reports a lost connection
	}
	return n, nil
}

// Write waits while the other side holds a whole window unread.
func (s *Stream) Write(p []byte) (written int, err error) {
	for written < len(p) {
		s.mux.mu.Lock()
		for s.credit == 0 && s.writeErr == nil {
			s.changed.Wait()
		}
		n, err := min(len(p)-written, s.credit, LargestFrame), s.writeErr
		s.credit -= n
		s.mux.mu.Unlock()
		if err == nil {
			err = s.mux.send(data, s.id, n, p[written:written+n])
		}
		if err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// CloseWrite gives the other side io.EOF, after all that was written.
func (s *Stream) CloseWrite() error { return s.mux.send(finish, s.id, 0, nil) }

// CloseRead fails the other side's writes.
func (s *Stream) CloseRead() error { return s.mux.send(refuse, s.id, 0, nil) }

// Close ends both directions, and forgets the stream.
func (s *Stream) Close() error {
	s.mux.mu.Lock()
	s.stop(io.ErrClosedPipe, io.ErrClosedPipe)
	delete(s.mux.open, s.id)
	s.mux.mu.Unlock()
	return cmp.Or(s.CloseRead(), s.CloseWrite())
}

// Socket is a connection whose directions end separately.
type Socket interface {
	io.ReadWriteCloser
	CloseRead() error
	CloseWrite() error
}

// Join copies each way until both have ended, and closes both sockets.
func Join(a, b Socket) {
	pass := func(to, from Socket) {
		if Copy(to, from, 16<<10) != nil {
			_ = from.CloseRead()
		}
		_ = to.CloseWrite()
	}
	var other sync.WaitGroup
	other.Go(func() { pass(a, b) })
	pass(b, a)
	other.Wait()
	_, _ = a.Close(), b.Close()
}

// Copy uses a buffer of that size, whatever shortcuts the two sides offer.
func Copy(to io.Writer, from io.Reader, size int) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, size))
	return err
}
