package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/capbroker/capbroker/receipts/ledger/internal/postings"
)

// Pending lists the calls since a time that were refused for want of approval, and
// have neither a verdict nor been made since with an approval, newest first. A call
// that was made again is listed once. A limit of 0 lists all.
func (l *Ledger) Pending(ctx context.Context, since time.Time, limit int) ([]*Entry, error) {
	waiting, err := l.pending(ctx, since, limit)
	return waiting, cmp.Or(ctx.Err(), l.explain(err))
}

func (l *Ledger) pending(ctx context.Context, since time.Time, limit int) ([]*Entry, error) {
	size, err := l.Size()
	if err != nil {
		return nil, err
	}
	waiting, asked := []*Entry{}, askedCalls{seen: map[string]bool{}}
	defer asked.close()
	for _, part := range slices.Backward(stretch{0, size}.cover(postings.MostRecords)) {
		s, err := l.load(ctx, part)
		if err != nil {
			return nil, err
		}
		positions, err := asked.in(s, since.UnixMicro())
		if err != nil {
			return nil, err
		}
		for _, position := range positions {
			entry, err := l.unanswered(position)
			if err != nil {
				return nil, err
			}
			if entry != nil {
				waiting = append(waiting, entry)
			}
			if limit > 0 && len(waiting) == limit || ctx.Err() != nil {
				return waiting, nil
			}
		}
	}
	return waiting, nil
}

// unanswered gives nil for a call that has a verdict.
func (l *Ledger) unanswered(position int64) (*Entry, error) {
	record, err := l.recordAt(position)
	if err != nil {
		return nil, err
	}
	entry, err := l.newEntry(record)
	if err != nil {
		return nil, err
	}
	if verdict, err := l.Verdict(entry.Receipt); verdict != (Verdict{}) || err != nil {
		return nil, err
	}
	return entry, nil
}

// askedCalls is given segments newest first. It reads no record, so an agent that
// retries one call without end costs an approver nothing.
type askedCalls struct {
	newer []*segment
	seen  map[string]bool
}

// in gives the position of the last refusal of each call that has not run since, newest first.
func (a *askedCalls) in(s *segment, since int64) (positions []int64, _ error) {
	a.newer = append(a.newer, s)
	if _, greatest, err := s.Span(); err != nil || greatest < since {
		return nil, s.explain(err)
	}
	times, err := s.Times()
	if err != nil {
		return nil, s.explain(err)
	}
	calls := map[int64]string{}
	err = s.Terms(byAsked, func(call string, records postings.List) {
		if last := records.Last(); !a.seen[call] && times[last] >= since {
			calls[s.start+int64(last)], a.seen[call] = call, true
		}
	})
	if err != nil {
		return nil, s.explain(err)
	}
	for _, later := range a.newer {
		for position, call := range calls {
			err := later.Lookup(byApproved, call, func(records postings.List) {
				if later.start+int64(records.Last()) > position {
					delete(calls, position)
				}
			})
			if err != nil {
				return nil, later.explain(err)
			}
		}
	}
	return slices.SortedFunc(maps.Keys(calls), func(a, b int64) int { return cmp.Compare(b, a) }), nil
}

func (a *askedCalls) close() {
	for _, s := range a.newer {
		s.close()
	}
}
