package ledger

import (
	"context"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Pending lists the calls since a time that were refused for want of approval and
// have had no answer, newest first. A call that was made again is listed once. A
// limit of 0 lists all.
func (l *Ledger) Pending(ctx context.Context, since time.Time, limit int) ([]*Entry, error) {
	refused := Filter{Since: since, State: []string{string(receipts.Rejected)}, Reason: []string{string(fault.ApprovalRequired)}}
	waiting, seen := []*Entry{}, map[digest.Digest]bool{}
	for entry, err := range l.ListContext(ctx, Query{Filter: refused}) {
		if err != nil {
			return nil, err
		}
		if seen[entry.Receipt.CallDigest] {
			continue
		}
		seen[entry.Receipt.CallDigest] = true
		answered, err := l.answered(ctx, entry)
		if err != nil {
			return nil, l.explain(err)
		}
		if answered {
			continue
		}
		if waiting = append(waiting, entry); len(waiting) == limit {
			break
		}
	}
	return waiting, nil
}

// answered reports whether a call has a verdict, or has since been made with an approval.
func (l *Ledger) answered(ctx context.Context, refused *Entry) (bool, error) {
	if verdict, err := l.Verdict(refused.Receipt); verdict != (Verdict{}) || err != nil {
		return true, err
	}
	later, _ := newSearch(Filter{}, exactly(byApproved, shortDigest(string(refused.Receipt.CallDigest))))
	later.start = refused.Index
	for _, err := range l.searchSegments(ctx, later) {
		return true, err
	}
	return false, nil
}
