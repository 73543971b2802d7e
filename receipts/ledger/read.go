package ledger

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Entry is one receipt of the log, whose signature has been checked.
type Entry struct {
	Index int64
	// Bytes is the receipt as it is stored: the payload of its record.
	Bytes   []byte
	Receipt *receipts.Receipt
	// Reconciliation is set for an unknown run whose outcome was established later.
	Reconciliation *receipts.Reconciliation

	// prev is the hash of the record before, as this one vouches for it.
	prev tlog.Hash
}

// row is one row of the records table. Nothing in it is trusted.
type row struct {
	position int64
	id       string
	hashes   []byte
	record   []byte
}

func scanRows(rows *sql.Rows, err error) iter.Seq2[*row, error] {
	return func(yield func(*row, error) bool) {
		if err != nil {
			yield(nil, err)
			return
		}
		defer func() { _ = rows.Close() }()
		for rows.Next() {
			var r row
			if err := rows.Scan(&r.position, &r.id, &r.hashes, &r.record); err != nil {
				yield(nil, unreadable(err))
				return
			}
			if !yield(&r, nil) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// A listing reads this much at a time, and holds no snapshot while its caller
// works: a pager left open would stop the write-ahead log from being trimmed.
const (
	pageRows  = 256
	pageBytes = 1 << 20
)

// chain yields a stretch of records, newest first. Each has the hash of the one
// before, so they are as authentic as the hash of the newest, with no signature checked.
func chain(in querier, s stretch, newest tlog.Hash) iter.Seq2[receipts.Record, error] {
	return func(yield func(receipts.Record, error) bool) {
		next, want := s.end()-1, newest
		// Most listings are short.
		for most := int64(32); next >= s.start; most = pageRows {
			page, err := readPage(in, next, min(most, next+1-s.start))
			if err == nil && len(page) == 0 {
				err = receipts.BadRecord(next, "it is missing")
			}
			if err != nil {
				yield(receipts.Record{}, err)
				return
			}
			for _, r := range page {
				record, err := receipts.ParseRecord(r.record)
				if err != nil || tlog.RecordHash(r.record) != want || record.Index != next {
					yield(record, receipts.BadRecord(next, "it is missing, or is not what was signed"))
					return
				}
				if next, want = next-1, record.Prev; !yield(record, nil) {
					return
				}
			}
		}
	}
}

func readPage(in querier, newest, most int64) ([]*row, error) {
	var page []*row
	size := 0
	for r, err := range scanRows(in.Query(newestSQL, newest+1)) {
		if err != nil {
			return nil, err
		}
		page = append(page, r)
		if size += len(r.record); size >= pageBytes || int64(len(page)) == most {
			break
		}
	}
	return page, nil
}

func (l *Ledger) recordAt(position int64) (receipts.Record, error) {
	page, err := readPage(l.db, position, 1)
	if err != nil {
		return receipts.Record{}, err
	}
	if len(page) == 0 || page[0].position != position {
		return receipts.Record{}, receipts.BadRecord(position, "it is missing")
	}
	return l.authenticate(page[0])
}

// Get returns the one receipt whose id starts with idPrefix.
func (l *Ledger) Get(idPrefix string) (*Entry, error) {
	record, err := l.byPrefix(idPrefix, "receipt", "`cap receipts list` shows the ids", func(kind string) bool { return kind == receipts.KindReceipt })
	if err != nil {
		return nil, l.explain(err)
	}
	entry, err := l.newEntry(record)
	return entry, l.explain(err)
}

func (l *Ledger) byPrefix(prefix, noun, listHint string, wanted func(kind string) bool) (found receipts.Record, _ error) {
	if prefix = strings.ToLower(strings.TrimSpace(prefix)); prefix == "" {
		return found, fault.New(fault.Usage, "the %s id is empty", noun).WithHint("%s", listHint)
	}
	if err := l.settle(); err != nil {
		return found, err
	}
	for r, err := range scanRows(l.db.Query(byPrefixSQL, prefix)) {
		if err != nil {
			return found, err
		}
		record, err := l.authenticate(r)
		switch {
		case err != nil:
			return found, err
		case !wanted(record.Kind):
		case record.ID == prefix:
			return record, nil
		case found.ID != "":
			return found, fault.New(fault.Usage, "more than one %s id starts with %q, such as %s and %s", noun, prefix, found.ID, record.ID).
				WithHint("give more of the id")
		default:
			found = record
		}
	}
	if found.ID == "" {
		return found, fault.New(fault.NotFound, "no %s id starts with %.80q", noun, prefix).WithHint("%s", listHint)
	}
	return found, nil
}

// authenticate checks a row that was found by its id.
func (l *Ledger) authenticate(r *row) (receipts.Record, error) {
	record, err := receipts.ParseRecord(r.record)
	var failure error
	genuine := err == nil && l.signed.has(r.record, func() (ok bool) {
		ok, failure = l.isGenuine(record, r.record)
		return ok
	})
	switch {
	case failure != nil:
		return record, failure
	case !genuine:
		return record, receipts.BadRecord(r.position, "it is not what was signed")
	case !r.describes(record):
		return record, receipts.BadRecord(r.position, misfiled)
	}
	return record, nil
}

const misfiled = "its row does not agree with what was signed"

func (r *row) describes(record receipts.Record) bool {
	return r.position == record.Index && r.id == record.ID
}

func (l *Ledger) newEntry(record receipts.Record) (*Entry, error) {
	entry := &Entry{Index: record.Index, Bytes: record.Payload, Receipt: new(receipts.Receipt), prev: record.Prev}
	if err := json.Unmarshal(record.Payload, entry.Receipt); err != nil {
		return nil, fmt.Errorf("read receipt %s: %w", record.ID, err)
	}
	var err error
	if entry.Receipt.State == receipts.Unknown {
		entry.Reconciliation, err = readFact[receipts.Reconciliation](l, receipts.KindReconciliation, record.ID)
	}
	return entry, err
}
