package events

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
)

// The wait after a failure doubles between these. No event is ever skipped.
const (
	firstWait   = 100 * time.Millisecond
	longestWait = time.Minute
)

// Delivery feeds one sink from its cursor.
type Delivery struct {
	Sink
	feed *Feed
	// cursor is locked, and holds the position of the first event not yet delivered.
	cursor *os.File
	next   atomic.Int64
}

// Open takes a sink's cursor. A new sink starts at the log's first record.
func (f *Feed) Open(sink Sink) (*Delivery, error) {
	if err := os.MkdirAll(f.Cursors, 0o700); err != nil {
		return nil, err
	}
	cursor, err := os.OpenFile(filepath.Join(f.Cursors, digest.FromString(sink.key).Encoded()[:32]), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	d := &Delivery{Sink: sink, feed: f, cursor: cursor}
	if err := d.resume(); err != nil {
		cursor.Close()
		return nil, err
	}
	return d, nil
}

func (d *Delivery) resume() error {
	if err := filelock.Take(d.cursor, filelock.TryExclusive); err != nil {
		return fault.New(fault.Conflict, "events are already being delivered to %s: %w", d.Name, err).WithHint("give each sink once, to one server")
	}
	size, err := d.feed.Log.Size()
	if err != nil {
		return err
	}
	var next int64
	if _, err := fmt.Fscanf(d.cursor, "%d", &next); err != nil && !errors.Is(err, io.EOF) || next < 0 || next > size {
		return fault.New(fault.Integrity, "the cursor of %s is not a position in this log", d.Name).
			WithHint("remove %s to deliver every event again", d.cursor.Name())
	}
	d.next.Store(next)
	return nil
}

// Close releases the cursor.
func (d *Delivery) Close() error { return d.cursor.Close() }

// Behind counts the events that are not yet delivered.
func (d *Delivery) Behind() (int64, error) {
	size, err := d.feed.Log.Size()
	return size - d.next.Load(), err
}

// Run delivers until ctx ends or, once finish is closed, until it has caught up or failed.
func (d *Delivery) Run(ctx context.Context, finish <-chan struct{}, log *slog.Logger) {
	for wait := firstWait; ctx.Err() == nil; {
		finishing := false
		select {
		case <-finish:
			finishing = true
		default:
		}
		sent, err := d.step(ctx)
		if err != nil && ctx.Err() == nil {
			log.Warn("event not delivered", "sink", d.Name, "position", d.next.Load(), "error", err)
		}
		if finishing && (err != nil || sent == 0) {
			return
		}
		if sent > 0 {
			wait = firstWait
		}
		if err != nil {
			select {
			case <-time.After(wait):
			case <-finish:
			case <-ctx.Done():
			}
			wait = min(2*wait, longestWait)
		}
	}
}

func (d *Delivery) step(ctx context.Context) (int, error) {
	page, err := d.feed.Next(ctx, d.next.Load())
	if len(page) == 0 {
		return 0, err
	}
	sent, err := d.send(ctx, page)
	if sent > 0 {
		// A fixed width makes this one write within a sector.
		_, keepErr := d.cursor.WriteAt(fmt.Appendf(nil, "%020d\n", d.next.Add(int64(sent))), 0)
		err = errors.Join(err, keepErr, d.cursor.Sync())
	}
	return sent, err
}
