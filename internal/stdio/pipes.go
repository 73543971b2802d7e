package stdio

import (
	"io"
	"os"
	"sync"
)

// Pipes is a list of streams, in the order of the guest's descriptors.
type Pipes struct {
	// Guest holds the ends to hand to the guest.
	Guest []*os.File

	ours          []*os.File
	feeds, drains []func()
	draining      sync.WaitGroup
	// offering is held while the guest has bytes that their source still holds too.
	offering sync.Mutex
}

// FileReader is a source that reads a file, unbuffered. File may be nil.
type FileReader interface {
	io.Reader
	File() *os.File
}

// Feed adds a stream that the guest reads. A nil source is empty.
func (p *Pipes) Feed(source io.Reader) error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	p.add(theirs, ours)
	p.feeds = append(p.feeds, func() {
		defer ours.Close()
		if file, ok := source.(FileReader); ok && file.File() != nil && !p.offer(file, ours) {
			return
		}
		if source != nil {
			pump(ours, source, ours)
		}
	})
	return nil
}

// Drain adds a stream that the guest writes. If sink fails, the guest gets a
// broken pipe, as it would in a shell.
func (p *Pipes) Drain(sink io.Writer) error {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	p.add(theirs, ours)
	p.drains = append(p.drains, func() {
		pump(sink, ours, ours)
		_ = ours.Close()
	})
	return nil
}

func (p *Pipes) add(theirs, ours *os.File) {
	// Fd puts the guest's end in blocking mode, which programs expect.
	theirs.Fd()
	p.Guest, p.ours = append(p.Guest, theirs), append(p.ours, ours)
}

// Start begins copying. Call it once the guest holds its ends and is admitted:
// until then nothing is taken from any source.
func (p *Pipes) Start() {
	closeAll(p.Guest)
	for _, feed := range p.feeds {
		go feed()
	}
	for _, drain := range p.drains {
		p.draining.Go(drain)
	}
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
