package ledger

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"runtime"
	"sync"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger/internal/postings"
)

//go:embed sql/stored_between.sql
var storedBetweenSQL string

// mostDecoders is about as many as one reader of the database keeps busy.
const mostDecoders = 4

// indexRecords adds the records of s. One signature vouches for them all, as each
// has the hash of the one before. After an error, into holds what nothing vouches for.
func (l *Ledger) indexRecords(ctx context.Context, in querier, s *segment, base int64, into *postings.Builder) error {
	newest, err := readPage(in, s.end()-1, 1)
	if err != nil {
		return err
	}
	if len(newest) == 0 || len(s.last) != tlog.HashSize {
		return receipts.BadRecord(s.end()-1, misfiled)
	}
	if _, err := l.authenticate(newest[0]); err != nil {
		return err
	}
	if tlog.RecordHash(newest[0].record) != tlog.Hash(s.last) {
		return receipts.BadRecord(s.end()-1, misfiled)
	}
	b := build{terms: termReader{packages: map[string][]string{}}, base: base, into: into}
	failure := b.addAll(ctx, in, s)
	if failure == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	// Of two records that disagree, only a walk back from the signature tells which is bad.
	for _, err := range chain(in, s.stretch, tlog.Hash(s.last)) {
		if err != nil {
			return err
		}
	}
	return failure
}

// build is a segment in the making.
type build struct {
	mu    sync.Mutex
	terms termReader
	base  int64
	into  *postings.Builder
	// spare has the buffers of pages that were added.
	spare sync.Pool
}

// page is consecutive records, end to end.
type page struct {
	start int64
	// prev is the hash that the first must follow. A segment's first page has none.
	prev   *tlog.Hash
	stored *bytes.Buffer
	sizes  []int
}

func brokenChain() error {
	return fault.New(fault.Integrity, "the receipt log changed while it was being indexed")
}

func (b *build) newPage(start int64, prev *tlog.Hash) page {
	stored, ok := b.spare.Get().(*bytes.Buffer)
	if !ok {
		stored = new(bytes.Buffer)
	}
	return page{start: start, prev: prev, stored: stored}
}

// addAll reads oldest first, the only order in which the system reads a file ahead.
func (b *build) addAll(ctx context.Context, in querier, s *segment) error {
	rows, err := in.Query(storedBetweenSQL, s.start, s.end())
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	decoders, ctx := errgroup.WithContext(ctx)
	decoders.SetLimit(min(runtime.GOMAXPROCS(0), mostDecoders))
	next := b.newPage(s.start, nil)
	var stored sql.RawBytes
	for ctx.Err() == nil && rows.Next() && rows.Scan(&stored) == nil {
		next.stored.Write(stored)
		next.sizes = append(next.sizes, len(stored))
		if end := next.start + int64(len(next.sizes)); end == s.end() || len(next.sizes) == pageRows || next.stored.Len() >= pageBytes {
			full := next
			decoders.Go(func() error { return b.add(full) })
			next = b.newPage(end, new(tlog.RecordHash(stored)))
		}
	}
	err = cmp.Or(decoders.Wait(), rows.Err())
	if err == nil && (next.start != s.end() || *next.prev != tlog.Hash(s.last)) {
		return brokenChain()
	}
	return err
}

func (b *build) add(p page) error {
	all := make([]decoded, len(p.sizes))
	for i, size := range p.sizes {
		stored := p.stored.Next(size)
		record, err := receipts.ParseRecord(stored)
		if err != nil || record.Index != p.start+int64(i) || p.prev != nil && record.Prev != *p.prev {
			return brokenChain()
		}
		if all[i], err = decode(record); err != nil {
			return err
		}
		p.prev = new(tlog.RecordHash(stored))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, record := range all {
		b.terms.add(record, int(record.Index-b.base), b.into)
	}
	p.stored.Reset()
	b.spare.Put(p.stored)
	return nil
}
