package rootfs

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Creating a small file costs several times as much as inflating it, so small
// bodies are handed to other cores.
const (
	smallBody      = 256 << 10
	queuedBodies   = 64
	maxBodyWriters = 8
)

var bodyBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// bodies writes the files of one tar archive.
type bodies struct {
	own            shelver
	count, started int
	queue          chan body
	writers        *errgroup.Group
	failed         context.Context
}

type body struct {
	*change
	content *bytes.Buffer
}

func newBodies(ctx context.Context, onto *shelves) *bodies {
	b := &bodies{own: shelver{shelves: onto}, queue: make(chan body, queuedBodies)}
	b.writers, b.failed = errgroup.WithContext(ctx)
	return b
}

func mostWriters() int { return min(runtime.GOMAXPROCS(0), maxBodyWriters) }

// add fills in c's Body, Size and Sum by the time that finish returns.
func (b *bodies) add(c *change, size int64, content io.Reader) error {
	b.count++
	if size > smallBody || b.count <= queuedBodies { // a few files are not worth a writer
		return b.own.write(c, content)
	}
	if b.started < mostWriters() {
		b.started++
		b.writers.Go(b.drain)
	}
	buffer := bodyBuffers.Get().(*bytes.Buffer)
	buffer.Reset()
	buffer.Grow(int(size) + bytes.MinRead)
	if _, err := buffer.ReadFrom(content); err != nil {
		return err
	}
	select {
	case b.queue <- body{c, buffer}:
		return nil
	case <-b.failed.Done():
		return context.Cause(b.failed)
	}
}

func (b *bodies) drain() (err error) {
	writer := shelver{shelves: b.own.shelves}
	for next := range b.queue {
		if err = writer.write(next.change, next.content); err != nil {
			break
		}
		bodyBuffers.Put(next.content)
	}
	return cmp.Or(err, writer.close())
}

// finish waits for the writers.
func (b *bodies) finish() error {
	close(b.queue)
	return cmp.Or(b.writers.Wait(), b.own.close())
}
