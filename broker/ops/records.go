package ops

import (
	"context"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// ReceiptRequest is the request of receipt and of refused.
type ReceiptRequest struct {
	ID string `json:"id"`
}

// Record is a receipt, and what was later established about its run.
type Record struct {
	*receipts.Receipt
	Reconciliation *receipts.Reconciliation `json:"reconciliation,omitempty"`
}

// ReceiptsRequest is the request of receipts.
type ReceiptsRequest struct {
	Limit int `json:"limit,omitempty"`
	// Before is the id of the last receipt of the page before.
	Before string        `json:"before,omitempty"`
	Filter ledger.Filter `json:"filter,omitzero"`
}

// Records is a page of receipts, newest first.
type Records struct {
	Receipts []*Record `json:"receipts"`
}

// ApproveRequest is the request of approve. Its approver is the caller.
type ApproveRequest struct {
	ID           string `json:"id"`
	Standing     bool   `json:"standing,omitempty"`
	LastsSeconds int32  `json:"lastsSeconds,omitempty"`
}

// ReconcileRequest is the request of reconcile.
type ReconcileRequest struct {
	ID    string         `json:"id"`
	State receipts.State `json:"state"`
	Note  string         `json:"note,omitempty"`
}

// log is open to an agent for its own receipts, and to others if policy lets them audit.
func (s session) log() (*ledger.Ledger, error) {
	if s.Role != Agent {
		if err := s.parts.Registry.MayAudit(s.Actor); err != nil {
			return nil, err
		}
	}
	return s.parts.Registry.Ledger()
}

func (s session) sees(entry *ledger.Entry) bool {
	return s.Role != Agent || entry.Receipt.Actor == s.Actor
}

func (s session) record(entry *ledger.Entry) *Record {
	if s.Role == Agent {
		return &Record{broker.ConcealReceipt(entry.Receipt), entry.Reconciliation}
	}
	return &Record{entry.Receipt, entry.Reconciliation}
}

func (s session) entry(log *ledger.Ledger, id string) (*ledger.Entry, error) {
	entry, err := log.Get(id)
	// The error for an ambiguous id names receipts, which may be another's.
	if s.Role == Agent && (fault.Is(err, fault.NotFound) || fault.Is(err, fault.Usage) || err == nil && !s.sees(entry)) {
		return nil, fault.New(fault.NotFound, "no receipt of yours has the id %.80q", id).WithHint("give the whole id from a call's result")
	}
	return entry, err
}

func (s session) receipt(_ context.Context, request ReceiptRequest) (*Record, error) {
	log, err := s.log()
	if err != nil {
		return nil, err
	}
	entry, err := s.entry(log, request.ID)
	if err != nil {
		return nil, err
	}
	return s.record(entry), nil
}

func (s session) receipts(ctx context.Context, request ReceiptsRequest) (*Records, error) {
	limit, err := pageSize(request.Limit)
	if err != nil {
		return nil, err
	}
	log, err := s.log()
	if err != nil {
		return nil, err
	}
	query := ledger.Query{Filter: request.Filter, Limit: limit}
	if s.Role == Agent {
		query.Owner = s.Actor
	}
	if request.Before != "" {
		if query.Before, err = s.entry(log, request.Before); err != nil {
			return nil, err
		}
	}
	page := &Records{Receipts: []*Record{}}
	for entry, err := range log.ListContext(ctx, query) {
		if err != nil {
			return nil, err
		}
		// Who sees a receipt rests on what was signed, and not on the index.
		if s.sees(entry) {
			page.Receipts = append(page.Receipts, s.record(entry))
		}
	}
	return page, nil
}

func (s session) refused(_ context.Context, request ReceiptRequest) (*broker.Refused, error) {
	if _, err := s.log(); err != nil {
		return nil, err
	}
	return s.broker.Refused(request.ID)
}

func (s session) approve(_ context.Context, request ApproveRequest) (*broker.Approval, error) {
	return s.broker.Approve(broker.ApproveRequest{
		ReceiptID: request.ID, Standing: request.Standing, Lasts: time.Duration(request.LastsSeconds) * time.Second, Approver: s.Actor,
	})
}

func (s session) reconcile(_ context.Context, request ReconcileRequest) (*Record, error) {
	entry, err := s.broker.Reconcile(broker.ReconcileRequest{ReceiptID: request.ID, State: request.State, Note: request.Note, Actor: s.Actor})
	if err != nil {
		return nil, err
	}
	return s.record(entry), nil
}
