package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Fact is a record of any kind but a receipt, whose signature has been checked.
type Fact struct {
	Index int64  `json:"index"`
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	// At and Actor say when it was done and by whom, if the record does.
	At      time.Time       `json:"at,omitzero"`
	Actor   string          `json:"actor,omitempty"`
	Payload json.RawMessage `json:"payload"`

	runID, digest string
}

func newFact(record receipts.Record) *Fact {
	var common struct {
		At, CreatedAt                             time.Time
		Actor, Approver, CreatedBy, RunID, Digest string
	}
	// A later release's kinds may use these names for other things.
	_ = json.Unmarshal(record.Payload, &common)
	return &Fact{
		Index: record.Index, ID: record.ID, Kind: record.Kind, Payload: record.Payload, runID: common.RunID, digest: common.Digest,
		At: cmp.Or(common.At, common.CreatedAt), Actor: cmp.Or(common.Approver, common.CreatedBy, common.Actor),
	}
}

// FactKinds lists those that this release writes.
func FactKinds() []string {
	return []string{
		receipts.KindApproval, receipts.KindSpending, receipts.KindRevocation, receipts.KindRefusal, receipts.KindToken, receipts.KindTokenRevocation,
		receipts.KindPolicy, receipts.KindKeyRotation, receipts.KindInstallation, receipts.KindReconciliation, receipts.KindClaim,
		receipts.KindBinderChange, receipts.KindWorkflowStart, receipts.KindWorkflowEnd,
	}
}

// FactQuery selects the records that are not receipts.
type FactQuery struct {
	// Of a Filter, only Since, Until, Actor, RunID and Policy apply to facts.
	Filter
	// Kinds is empty for all of them.
	Kinds []string
	// Limit is the most to list. Zero lists all.
	Limit int
}

// Facts yields approvals, revocations, tokens, policies and the like, newest first.
func (l *Ledger) Facts(ctx context.Context, query FactQuery) iter.Seq2[*Fact, error] {
	more := []condition{{field: byKind, accepts: func(kind string) bool { return kind != receipts.KindReceipt }}}
	if len(query.Kinds) > 0 {
		more = slices.Insert(more, 0, anyOf(byKind, query.Kinds))
	}
	s, err := newSearch(query.Filter, more...)
	for _, kind := range query.Kinds {
		if !slices.ContainsFunc(FactKinds(), anyOf(byKind, []string{kind}).takes) {
			err = fault.New(fault.Usage, "there is no kind of record %.80q", kind).WithHint("the kinds are %s", strings.Join(FactKinds(), ", "))
		}
	}
	return decodeEach(ctx, l, l.find(ctx, s), query.Limit, cmp.Or(err, checkLimit(query.Limit)),
		func(record receipts.Record) (*Fact, error) { return newFact(record), nil })
}

// Fact returns the one record, other than a receipt, whose id starts with idPrefix.
func (l *Ledger) Fact(idPrefix string) (*Fact, error) {
	record, err := l.byPrefix(idPrefix, "record", "`cap receipts records` shows the ids", func(kind string) bool { return kind != receipts.KindReceipt })
	if err != nil {
		return nil, l.explain(err)
	}
	return newFact(record), nil
}
