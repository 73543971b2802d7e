package rootfs

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"path"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/internal/store"
)

// Creating a small file costs several times as much as inflating it, so small
// bodies are handed to other cores.
const (
	smallBody      = 256 << 10
	queuedBodies   = 64
	maxBodyWriters = 8
)

var bodyBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// bodies writes the files of one archive. Each is named by its place in the
// archive, never by its path.
type bodies struct {
	into    folder
	count   int
	queue   chan body
	writers *errgroup.Group
	failed  context.Context
	shelves []store.Entry
}

type body struct {
	*change
	name    string
	content *bytes.Buffer
}

func newBodies(ctx context.Context, into folder) *bodies {
	b := &bodies{into: into, queue: make(chan body, queuedBodies)}
	b.writers, b.failed = errgroup.WithContext(ctx)
	return b
}

// add fills in c's Body, Size and Sum by the time that finish returns.
func (b *bodies) add(c *change, size int64, content io.Reader) error {
	b.count++
	name := strconv.Itoa(b.count)
	if size > smallBody || b.count <= queuedBodies { // a few files are not worth a writer
		return writeBody(b.into, "", name, c, content)
	}
	if len(b.shelves) < min(runtime.GOMAXPROCS(0), maxBodyWriters) {
		b.startWriter()
	}
	buffer := bodyBuffers.Get().(*bytes.Buffer)
	buffer.Reset()
	buffer.Grow(int(size) + bytes.MinRead)
	if _, err := buffer.ReadFrom(content); err != nil {
		return err
	}
	select {
	case b.queue <- body{c, name, buffer}:
		return nil
	case <-b.failed.Done():
		return context.Cause(b.failed)
	}
}

// startWriter gives it a shelf of its own, as the kernel creates only one file
// at a time in a folder.
func (b *bodies) startWriter() {
	shelf := store.Entry{Path: "shelf" + strconv.Itoa(len(b.shelves)), Mode: fs.ModeDir | 0o700}
	b.shelves = append(b.shelves, shelf)
	b.writers.Go(func() error {
		into, err := b.into.mkdir(shelf.Path)
		if err != nil {
			return err
		}
		defer into.close()
		for next := range b.queue {
			if err := writeBody(into, shelf.Path, next.name, next.change, next.content); err != nil {
				return err
			}
			bodyBuffers.Put(next.content)
		}
		return into.seal(shelf.Mode, timestamp{})
	})
}

func writeBody(into folder, shelf, name string, c *change, content io.Reader) error {
	written, err := into.writeFile(name, c.Mode, c.Time, content)
	c.Body, c.Size, c.Sum = path.Join(shelf, name), written.Size, written.Sum
	return err
}

// finish waits for the writers, and lists the folders that they made.
func (b *bodies) finish() ([]store.Entry, error) {
	close(b.queue)
	return b.shelves, b.writers.Wait()
}
