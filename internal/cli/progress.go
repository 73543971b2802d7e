package cli

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/capbroker/capbroker/internal/text"
)

// patience is how long a download may take before it gets a bar.
const patience = 300 * time.Millisecond

// progress draws a bar for each long download, and clears it afterwards.
type progress struct {
	mu   sync.Mutex
	bars *mpb.Progress
}

func (p *progress) track(name string, size int64, body io.ReadCloser) io.ReadCloser {
	d := &download{ReadCloser: body}
	d.timer = time.AfterFunc(patience, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if !d.closed {
			d.bar = p.add(name, size)
			d.bar.SetCurrent(d.read)
		}
	})
	return d
}

func (p *progress) add(name string, size int64) *mpb.Bar {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bars == nil {
		p.bars = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(30))
	}
	amount := decor.Counters(decor.SizeB1024(0), "% .1f / % .1f")
	if size < 0 {
		amount = decor.Current(decor.SizeB1024(0), "% .1f")
	}
	return p.bars.AddBar(max(size, 0), mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Name(text.Shorten(text.Inert(name), 28), decor.WCSyncSpaceR)), mpb.AppendDecorators(amount))
}

// finish returns once the terminal is free for other output.
func (p *progress) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bars != nil {
		p.bars.Shutdown()
		p.bars = nil
	}
}

type download struct {
	io.ReadCloser
	timer *time.Timer

	mu     sync.Mutex
	read   int64
	bar    *mpb.Bar
	closed bool
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.read += int64(n); d.bar != nil {
		d.bar.SetCurrent(d.read)
	}
	return n, err
}

func (d *download) Close() error {
	d.timer.Stop()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed = true; d.bar != nil {
		d.bar.Abort(true)
		d.bar.Wait()
	}
	return d.ReadCloser.Close()
}
