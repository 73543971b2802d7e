package ledger

import (
	"cmp"
	"context"
	"iter"
	"reflect"
	"slices"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Query selects receipts.
type Query struct {
	Filter
	// Owner, if set, is the one actor whose receipts are listed, whatever the filter says.
	Owner string
	// Limit is the most to list. Zero lists all.
	Limit int
	// Before, an entry from Get or List, leaves out itself and all that is newer.
	Before *Entry
	// OldestFirst reverses the order, and so the end that Limit keeps.
	OldestFirst bool
}

func (q Query) search() (search, error) {
	more := []condition{exactly(byKind, receipts.KindReceipt)}
	if q.Owner != "" {
		more = slices.Insert(more, 0, exactly(byActor, q.Owner))
	}
	s, err := newSearch(q.Filter, more...)
	if s.oldestFirst = q.OldestFirst; q.Before != nil {
		s.end = q.Before.Index
	}
	return s, cmp.Or(err, checkLimit(q.Limit))
}

func checkLimit(limit int) error {
	if limit < 0 {
		return fault.New(fault.Usage, "the limit %d is negative", limit).WithHint("a limit of 0 lists all")
	}
	return nil
}

// List is ListContext with no end to its patience.
func (l *Ledger) List(query Query) iter.Seq2[*Entry, error] {
	return l.ListContext(context.Background(), query)
}

// ListContext yields the matching receipts that the log held when it was called,
// newest first. It indexes the records that it needs and that no reader has yet.
// It ends with a fault.Integrity at a record or a part of the index that is forged.
func (l *Ledger) ListContext(ctx context.Context, query Query) iter.Seq2[*Entry, error] {
	s, err := query.search()
	records := l.find(ctx, s)
	if reflect.DeepEqual(query, Query{Limit: query.Limit, Before: query.Before}) {
		records = l.newestReceipts(query.Before)
	}
	return decodeEach(ctx, l, records, query.Limit, err, l.newEntry)
}

// decodeEach yields invalid alone, if that is set.
func decodeEach[T any](ctx context.Context, l *Ledger, records iter.Seq2[receipts.Record, error], limit int, invalid error,
	decode func(receipts.Record) (*T, error),
) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		if invalid != nil {
			yield(nil, invalid)
			return
		}
		listed := 0
		for record, err := range records {
			var item *T
			if err == nil {
				item, err = decode(record)
			}
			if err = cmp.Or(ctx.Err(), l.explain(err)); err != nil {
				yield(nil, err)
				return
			}
			if listed++; !yield(item, nil) || listed == limit {
				return
			}
		}
	}
}

// newestReceipts needs no index, and no signature: the sealed head has the newest record's hash.
func (l *Ledger) newestReceipts(before *Entry) iter.Seq2[receipts.Record, error] {
	return func(yield func(receipts.Record, error) bool) {
		h, err := l.settledHead()
		if err != nil {
			yield(receipts.Record{}, err)
			return
		}
		size, newest := h.tree.Size, h.tree.Last
		if before != nil {
			size, newest = before.Index, before.prev
		}
		for record, err := range chain(l.db, stretch{0, size}, newest) {
			if (err != nil || record.Kind == receipts.KindReceipt) && !yield(record, err) {
				return
			}
		}
	}
}

func (l *Ledger) find(ctx context.Context, q search) iter.Seq2[receipts.Record, error] {
	return func(yield func(receipts.Record, error) bool) {
		for found, err := range l.searchSegments(ctx, q) {
			if err != nil {
				yield(receipts.Record{}, err)
				return
			}
			if !q.oldestFirst {
				slices.Reverse(found.offsets)
			}
			for _, offset := range found.offsets {
				if record, err := l.recordAt(found.start + int64(offset)); !yield(record, err) || err != nil {
					return
				}
			}
		}
	}
}
