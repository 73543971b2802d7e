package ledger

import (
	"context"
	_ "embed"
	"iter"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

//go:embed sql/from_position.sql
var fromPositionSQL string

// Size is the position that the next record will have.
func (l *Ledger) Size() (int64, error) {
	h, err := l.settledHead()
	if err != nil {
		return 0, l.explain(err)
	}
	return h.tree.Size, nil
}

// From returns a page of authentic records of every kind, starting at a position.
// It is empty only at the end of the log.
func (l *Ledger) From(position int64) ([]receipts.Record, error) {
	size, err := l.Size()
	if err != nil || position == size {
		return nil, err
	}
	if position < 0 || position > size {
		return nil, fault.New(fault.Conflict, "position %d is not in this log, which has %d records", position, size)
	}
	var page []receipts.Record
	held := 0
	for r, err := range scanRows(l.db.Query(fromPositionSQL, position, min(size-position, pageRows))) {
		if err != nil {
			return nil, l.explain(err)
		}
		if r.position != position+int64(len(page)) || held >= pageBytes {
			break
		}
		record, err := l.authenticate(r)
		if err != nil {
			return nil, l.explain(err)
		}
		page, held = append(page, record), held+len(r.record)
	}
	if len(page) == 0 {
		return nil, l.explain(receipts.BadRecord(position, "it is missing"))
	}
	return page, nil
}

// Follow yields the last few receipts that match, oldest first, and then each new
// one until ctx ends, which is no error. A backlog of 0 is all.
func (l *Ledger) Follow(ctx context.Context, filter Filter, backlog int) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		if err := l.follow(ctx, filter, backlog, func(entry *Entry) bool { return yield(entry, nil) }); err != nil && ctx.Err() == nil {
			yield(nil, l.explain(err))
		}
	}
}

func (l *Ledger) follow(ctx context.Context, filter Filter, backlog int, yield func(*Entry) bool) error {
	// Other processes write to the log too, so a reader at its end has to poll.
	poll := time.NewTicker(200 * time.Millisecond)
	defer poll.Stop()
	s, err := Query{Filter: filter, Limit: backlog}.search()
	if err == nil && backlog > 0 {
		s.start, err = l.startOfLast(ctx, s, backlog)
	}
	for s.oldestFirst = true; err == nil; s.start = s.end {
		if s.end, err = l.Size(); err != nil {
			break
		}
		if s.end < s.start {
			return receipts.BadRecord(s.end, "it is missing: the log has been rolled back")
		}
		for entry, err := range decodeEach(ctx, l, l.find(ctx, s), 0, nil, l.newEntry) {
			if err != nil || !yield(entry) {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-poll.C:
			// A run whose broker dies gets its receipt only when someone looks.
			_, err = l.Recover()
		}
	}
	return err
}

// startOfLast is the position from which the log has at most that many matches.
func (l *Ledger) startOfLast(ctx context.Context, s search, count int) (int64, error) {
	for found, err := range l.searchSegments(ctx, s) {
		if err != nil {
			return 0, err
		}
		if count -= len(found.offsets); count <= 0 {
			return found.start + int64(found.offsets[-count]), nil
		}
	}
	return 0, nil
}
