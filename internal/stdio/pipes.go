package stdio

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
)

// Pipes is a guest's streams: stdin, stdout and stderr, and for a call its input and reply.
type Pipes struct {
	// Guest holds the ends to hand to the guest, in the order of its descriptors.
	Guest []*os.File

	ours     []*os.File
	draining sync.WaitGroup
	// offering is held while the guest has bytes that their source still holds too.
	offering sync.Mutex
}

// FileReader is a source that reads a file, unbuffered. File may be nil.
type FileReader interface {
	io.Reader
	File() *os.File
}

// Open makes the pipes. They must be closed, even after an error.
func (p *Pipes) Open(call bool) error {
	guestReads := []bool{true, false, false}
	if call {
		guestReads = append(guestReads, true, false)
	}
	for _, reads := range guestReads {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return fmt.Errorf("open the guest's streams: %w", err)
		}
		if reads {
			ours, theirs = theirs, ours
		}
		// Fd puts the guest's end in blocking mode, which programs expect.
		theirs.Fd()
		p.Guest, p.ours = append(p.Guest, theirs), append(p.ours, ours)
	}
	return nil
}

// Streams are the broker's side. A nil source is empty, and a nil sink discards.
// If a sink fails, the guest gets a broken pipe, as it would in a shell.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Input          []byte
	Reply          io.Writer
}

// Start begins copying. Call it once the guest holds its ends and is admitted.
func (p *Pipes) Start(s Streams) {
	closeAll(p.Guest)
	if len(p.ours) > 3 {
		go p.feed(p.ours[3], bytes.NewReader(s.Input))
		p.drain(s.Reply, p.ours[4])
	}
	go p.feed(p.ours[0], s.Stdin)
	p.drain(s.Stdout, p.ours[1])
	p.drain(s.Stderr, p.ours[2])
}

func (p *Pipes) feed(pipe *os.File, source io.Reader) {
	defer pipe.Close()
	if file, ok := source.(FileReader); ok && file.File() != nil && !p.offer(file, pipe) {
		return
	}
	if source != nil {
		pump(pipe, source, pipe)
	}
}

func (p *Pipes) drain(sink io.Writer, pipe *os.File) {
	p.draining.Go(func() {
		defer pipe.Close()
		pump(cmp.Or(sink, io.Discard), pipe, pipe)
	})
}

// Wait returns when all that the guest wrote is delivered. It does not wait for
// sources, which may block for ever.
func (p *Pipes) Wait() {
	p.draining.Wait()
	p.offering.Lock()
	defer p.offering.Unlock()
}

// Close releases every pipe.
func (p *Pipes) Close() {
	closeAll(p.Guest)
	closeAll(p.ours)
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

const (
	firstBuffer = 4 << 10
	bulkBuffer  = 256 << 10
)

// pump copies until either side ends. Most guests say little, so the buffer and
// the pipe grow only for one that fills them.
func pump(to io.Writer, from io.Reader, pipe *os.File) {
	if _, err := io.CopyN(struct{ io.Writer }{to}, from, firstBuffer); err != nil {
		return
	}
	_ = resize(pipe, 1<<20) // it only saves context switches
	_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, bulkBuffer))
}
