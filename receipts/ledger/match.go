package ledger

import (
	"context"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/receipts/ledger/internal/postings"
)

// condition holds for a record that has one of some terms in a field.
type condition struct {
	field int
	exact []string
	// accepts, if set, is asked about each term of the field, which is slower.
	accepts func(string) bool
}

func exactly(field int, terms ...string) condition { return condition{field: field, exact: terms} }

func (c condition) takes(term string) bool {
	return slices.Contains(c.exact, term) || c.accepts != nil && c.accepts(term)
}

// anyOf takes * for any text.
func anyOf(field int, terms []string) condition {
	c := condition{field: field}
	var patterns [][]string
	for _, term := range terms {
		if parts := strings.Split(term, "*"); len(parts) > 1 {
			patterns = append(patterns, parts)
		} else {
			c.exact = append(c.exact, term)
		}
	}
	if len(patterns) > 0 {
		c.accepts = func(term string) bool {
			return slices.ContainsFunc(patterns, func(parts []string) bool { return fits(term, parts) })
		}
	}
	return c
}

// fits reports whether text is the parts in order, with anything between them.
func fits(text string, parts []string) bool {
	text, ok := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		_, after, found := strings.Cut(text, part)
		text, ok = after, ok && found
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}

// search is a query in the index's terms.
type search struct {
	// It has at least one condition.
	conditions []condition
	// It takes times from since and positions from start, and neither from their ends.
	since, until int64
	start, end   int64
	oldestFirst  bool
}

func newSearch(filter Filter, more ...condition) (search, error) {
	conditions, err := filter.conditions()
	s := search{conditions: append(conditions, more...), since: math.MinInt64, until: math.MaxInt64, end: math.MaxInt64}
	if !filter.Since.IsZero() {
		s.since = filter.Since.UnixMicro()
	}
	if !filter.Until.IsZero() {
		s.until = filter.Until.UnixMicro()
	}
	return s, err
}

// offsets gives the matches in one segment, in ascending order.
func (q search) offsets(s *segment) (found []int, err error) {
	least, greatest, err := s.Span()
	if err != nil || greatest < q.since || least >= q.until {
		return nil, err
	}
	// met counts the conditions that each record has met, up to the first that it has not.
	var met []uint8
	for i, c := range q.conditions {
		some := false
		mark := func(records postings.List) {
			if met == nil {
				met = make([]uint8, s.size)
			}
			for offset := range records.Offsets {
				if int(met[offset]) == i {
					met[offset]++
					some = true
				}
			}
		}
		if err := c.visit(s, mark); err != nil || !some {
			return nil, err
		}
	}
	var times []int64
	if least < q.since || greatest >= q.until {
		if times, err = s.Times(); err != nil {
			return nil, err
		}
	}
	for offset := max(0, q.start-s.start); offset < min(s.size, q.end-s.start); offset++ {
		if int(met[offset]) == len(q.conditions) && (times == nil || times[offset] >= q.since && times[offset] < q.until) {
			found = append(found, int(offset))
		}
	}
	return found, nil
}

func (c condition) visit(s *segment, mark func(postings.List)) error {
	for _, term := range c.exact {
		if err := s.Lookup(c.field, term, mark); err != nil {
			return err
		}
	}
	if c.accepts == nil {
		return nil
	}
	return s.Terms(c.field, func(term string, records postings.List) {
		if c.accepts(term) {
			mark(records)
		}
	})
}

// matches is a segment that has some, and their offsets.
type matches struct {
	*segment
	offsets []int
}

// searchSegments loads only the segments that its caller gets to, and one at a time.
func (l *Ledger) searchSegments(ctx context.Context, q search) iter.Seq2[matches, error] {
	return func(yield func(matches, error) bool) {
		size, err := l.Size()
		if err != nil {
			yield(matches{}, err)
			return
		}
		parts := stretch{0, size}.cover(postings.MostRecords)
		if !q.oldestFirst {
			slices.Reverse(parts)
		}
		for _, part := range parts {
			if max(part.start, q.start) >= min(part.end(), q.end) {
				continue
			}
			s, err := l.load(ctx, part)
			if err != nil {
				yield(matches{}, err)
				return
			}
			offsets, err := q.offsets(s)
			more := err == nil && len(offsets) == 0 || yield(matches{s, offsets}, s.explain(err))
			if s.close(); !more || err != nil {
				return
			}
		}
	}
}
