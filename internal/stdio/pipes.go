package stdio

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// Pipes is a guest's streams: stdin, stdout and stderr, and for a call its input and reply.
type Pipes struct {
	// Guest holds the ends to hand to the guest, in the order of its descriptors.
	Guest []*os.File

	ours    []*os.File
	outputs []output
	// late starts to drain the outputs of a guest that is not brief.
	late     *time.Timer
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

// Handed closes the broker's copies of the guest's ends, once the guest has its own.
func (p *Pipes) Handed() { closeAll(p.Guest) }

// brief is how long a guest's output may wait in its pipes. Many guests are done by
// then, and waking a goroutine for each stream would cost them more than their work.
const brief = 2 * time.Millisecond

// Start begins copying. Call it once the guest is admitted.
func (p *Pipes) Start(s Streams) {
	p.outputs = []output{{p.ours[1], s.Stdout}, {p.ours[2], s.Stderr}}
	small := s.Stdin == nil
	if small {
		_ = p.ours[0].Close()
	} else {
		go p.feed(p.ours[0], s.Stdin)
	}
	if len(p.ours) > 3 {
		p.outputs = append(p.outputs, output{p.ours[4], s.Reply})
		small = p.put(p.ours[3], s.Input) && small
	}
	p.draining.Add(1)
	if small {
		p.late = time.AfterFunc(brief, p.drain)
	} else {
		p.drain()
	}
}

// put feeds the guest, and reports whether that was done at once. It never waits:
// a guest that started early can have filled the pipe itself.
func (p *Pipes) put(pipe *os.File, input []byte) bool {
	if len(input) < firstBuffer {
		input = input[atOnce(syscall.Write, pipe, input):]
	}
	if len(input) > 0 {
		go p.feed(pipe, bytes.NewReader(input))
		return false
	}
	_ = pipe.Close()
	return true
}

// atOnce reads or writes as much as needs no wait, and says how much that was.
func atOnce(move func(int, []byte) (int, error), pipe *os.File, data []byte) (n int) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { n, _ = move(int(fd), data) })
	}
	return max(n, 0)
}

func (p *Pipes) feed(pipe *os.File, source io.Reader) {
	defer pipe.Close()
	if file, ok := source.(FileReader); ok && file.File() != nil && !p.offer(file, pipe) {
		return
	}
	pump(pipe, source, pipe)
}

// output is one of the guest's streams, and where it goes.
type output struct {
	pipe *os.File
	sink io.Writer
}

func (o output) copy(from io.Reader) { pump(cmp.Or(o.sink, io.Discard), from, o.pipe) }

// Read takes only what is in the pipe already.
func (o output) Read(into []byte) (int, error) {
	if n := atOnce(syscall.Read, o.pipe, into); n > 0 {
		return n, nil
	}
	return 0, io.EOF
}

func (p *Pipes) drain() {
	defer p.draining.Done()
	for _, o := range p.outputs {
		p.draining.Go(func() {
			defer o.pipe.Close()
			o.copy(o.pipe)
		})
	}
}

// Collect is for when the guest can write no more. It delivers a brief guest's
// output, or else reports that Wait needs the guest's ends to be closed.
func (p *Pipes) Collect() (done bool) {
	if p.late == nil || !p.late.Stop() {
		return false
	}
	defer p.draining.Done()
	for _, o := range p.outputs {
		o.copy(o)
	}
	return true
}

// Wait returns when all that the guest wrote is delivered. It does not wait for
// sources, which may block for ever.
func (p *Pipes) Wait() {
	p.Collect()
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
