package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

// The streams that are open from the start. Those of the guest are in the order of
// its descriptors. Stdin begins with Lend.
const (
	Control = iota
	Stdin
	Stdout
	Stderr
	Input
	Reply
	firstConnection
)

// A frame is a kind, a stream and a count. Only data has a body, of count bytes.
const (
	data    byte = iota
	credit       // count more bytes may be sent
	finish       // no more will be sent
	refuse       // no more will be read
	connect      // a new stream

	headerSize = 9
	// LargestFrame is also the best size for a Write.
	LargestFrame = 64 << 10
	// window is the most that one stream holds unread.
	window = 4 * LargestFrame
	// MostConnections is how many streams may be open beside the standard ones.
	MostConnections = 256
)

// ErrMalformed means that the other side does not speak this protocol.
var ErrMalformed = errors.New("a malformed frame")

// Mux is one side's streams.
type Mux struct {
	in *bufio.Reader

	sending sync.Mutex
	out     io.Writer
	frame   []byte

	mu       sync.Mutex
	standard [firstConnection]*Stream
	open     map[uint32]*Stream
	next     uint32
}

// New does not read until Serve is called.
func New(in io.Reader, out io.Writer) *Mux {
	m := &Mux{in: bufio.NewReader(in), out: out, open: map[uint32]*Stream{}, next: firstConnection}
	for id := range m.standard {
		m.standard[id] = m.add(uint32(id))
	}
	return m
}

// Stream gives one of the standard streams.
func (m *Mux) Stream(id int) *Stream { return m.standard[id] }

// Connect opens a stream, which the other side's Serve accepts. Only the init does.
func (m *Mux) Connect() *Stream {
	m.mu.Lock()
	id := m.next
	m.next++
	m.mu.Unlock()
	stream := m.add(id)
	_ = m.send(connect, id, 0, nil) // the stream will fail too
	return stream
}

// Ping shows the other side that this one lives.
func (m *Mux) Ping() error { return m.send(credit, Control, 0, nil) }

func (m *Mux) add(id uint32) *Stream {
	s := &Stream{mux: m, id: id, credit: window}
	s.changed.L = &m.mu
	m.mu.Lock()
	defer m.mu.Unlock()
	m.open[id] = s
	return s
}

func (m *Mux) send(kind byte, id uint32, count int, body []byte) error {
	m.sending.Lock()
	defer m.sending.Unlock()
	m.frame = binary.BigEndian.AppendUint32(append(m.frame[:0], kind), id)
	m.frame = append(binary.BigEndian.AppendUint32(m.frame, uint32(count)), body...)
	_, err := m.out.Write(m.frame)
	return err
}

// Serve reads until the connection fails, and then fails every stream. It never
// waits for a stream's reader, and accept must not block either.
func (m *Mux) Serve(accept func(*Stream)) (err error) {
	buffer := make([]byte, LargestFrame)
	for err == nil {
		err = m.receive(buffer, accept)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.open {
		s.stop(err, err)
	}
	return err
}

func (m *Mux) receive(buffer []byte, accept func(*Stream)) error {
	if _, err := io.ReadFull(m.in, buffer[:headerSize]); err != nil {
		return err
	}
	kind, id, count := buffer[0], binary.BigEndian.Uint32(buffer[1:]), int(binary.BigEndian.Uint32(buffer[5:]))
	if kind > connect || count > window || kind == data && count > LargestFrame {
		return ErrMalformed
	}
	if kind == data {
		if _, err := io.ReadFull(m.in, buffer[:count]); err != nil {
			return err
		}
	}
	m.mu.Lock()
	s, full := m.open[id], len(m.open) >= firstConnection+2*MostConnections
	if kind == connect {
		m.mu.Unlock()
		if s != nil || full {
			return ErrMalformed
		}
		accept(m.add(id))
		return nil
	}
	defer m.mu.Unlock()
	switch {
	case s == nil: // this side has closed it
		return nil
	case kind == data && s.unread.Len()+count > window:
		return ErrMalformed
	case kind == data:
		s.unread.Write(buffer[:count])
	case kind == credit:
		s.credit += count
	case kind == finish:
		s.stop(io.EOF, nil)
	case kind == refuse:
		s.stop(nil, io.ErrClosedPipe)
	}
	s.changed.Broadcast()
	return nil
}
