package broker

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// Audit reads the whole log, for an actor whom policy has let in. Policy is asked
// once, so one Audit is for one request.
type Audit struct{ log *ledger.Ledger }

// Audit is for the local user if actor is empty. The caller vouches for any other.
func (b *Broker) Audit(actor string) (*Audit, error) {
	if err := b.registry.MayAudit(cmp.Or(actor, b.actor)); err != nil {
		return nil, err
	}
	log, err := b.registry.Ledger()
	if err != nil {
		return nil, err
	}
	return &Audit{log}, nil
}

// Receipts lists the receipts that match, newest first.
func (a *Audit) Receipts(ctx context.Context, query ledger.Query) iter.Seq2[*ledger.Entry, error] {
	return a.log.ListContext(ctx, query)
}

// Receipt finds a receipt by the start of its id.
func (a *Audit) Receipt(idPrefix string) (*ledger.Entry, error) { return a.log.Get(idPrefix) }

// Summary counts the receipts that match, over time in the calendar of now's zone.
func (a *Audit) Summary(ctx context.Context, filter ledger.Filter, now time.Time) (*ledger.Summary, error) {
	return a.log.Summarize(ctx, filter, now)
}

// Records lists what the log holds besides receipts, newest first.
func (a *Audit) Records(ctx context.Context, query ledger.FactQuery) iter.Seq2[*ledger.Fact, error] {
	return a.log.Facts(ctx, query)
}

// Policy finds a policy that decided a call, with its text, by the start of its digest.
func (a *Audit) Policy(ctx context.Context, digestPrefix string) (*receipts.PolicyChange, error) {
	return a.log.Policy(ctx, digestPrefix)
}

// Pending lists the calls of the last day that wait for an approver, newest first.
// An older one can still be approved, but its arguments and input are no longer kept.
func (a *Audit) Pending(ctx context.Context, limit int) ([]*ledger.Entry, error) {
	return a.log.Pending(ctx, time.Now().Add(-24*time.Hour), limit)
}

// Workflows lists runs of workflows, newest first. A limit of 0 lists all.
func (a *Audit) Workflows(limit int) ([]*ledger.Workflow, error) { return a.log.Workflows(limit) }

// Workflow finds a run of a workflow by its id or run id, with its steps' receipts, oldest first.
func (a *Audit) Workflow(ctx context.Context, id string) (*ledger.Workflow, []*ledger.Entry, error) {
	return a.log.WorkflowSteps(ctx, id)
}
