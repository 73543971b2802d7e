package readahead

import (
	"io"
	"sync"
)

const (
	chunkSize = 256 << 10
	depth     = 8
)

type chunk struct {
	buffer *[chunkSize]byte
	unread []byte
	err    error // comes after unread
}

var buffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// Reader gives what a goroutine has read ahead of it.
type Reader struct {
	filled  chan chunk
	stop    chan struct{}
	current chunk
}

// New starts to read source.
func New(source io.Reader) *Reader {
	r := &Reader{filled: make(chan chunk, depth), stop: make(chan struct{})}
	go r.fill(source)
	return r
}

func (r *Reader) fill(source io.Reader) {
	defer close(r.filled)
	for {
		next := chunk{buffer: buffers.Get().(*[chunkSize]byte)}
		size := 0
		// Not io.ReadFull, which reports a short last chunk as a source that was cut off does.
		for size < chunkSize && next.err == nil {
			var n int
			n, next.err = source.Read(next.buffer[size:])
			size += n
		}
		next.unread = next.buffer[:size]
		r.filled <- next
		select {
		case <-r.stop:
			return
		default:
			if next.err != nil {
				return
			}
		}
	}
}

func (r *Reader) Read(p []byte) (int, error) {
	for len(r.current.unread) == 0 {
		if r.current.err != nil {
			return 0, r.current.err
		}
		r.advance()
	}
	n := copy(p, r.current.unread)
	r.current.unread = r.current.unread[n:]
	return n, nil
}

func (r *Reader) advance() (more bool) {
	if r.current.buffer != nil {
		buffers.Put(r.current.buffer)
	}
	r.current, more = <-r.filled
	return more
}

// Close returns when the source is no longer being read. Read must not follow.
func (r *Reader) Close() error {
	close(r.stop)
	for more := true; more; {
		more = r.advance()
	}
	return nil
}
