package ledger

import (
	_ "embed"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

//go:embed sql/from_position.sql
var fromPositionSQL string

// Size is the position that the next record will have.
func (l *Ledger) Size() (int64, error) {
	h, err := l.readHead(l.db)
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
