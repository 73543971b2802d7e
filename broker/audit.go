package broker

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/capbroker/capbroker/fault"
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

// Log is for what an auditor reads besides receipts: approvals, proofs and exports.
func (a *Audit) Log() *ledger.Ledger { return a.log }

// Receipts lists the receipts that match, newest first.
func (a *Audit) Receipts(ctx context.Context, query ledger.Query) iter.Seq2[*ledger.Entry, error] {
	return a.log.ListContext(ctx, query)
}

// Follow lists the last few receipts that match, oldest first, and then each new one
// until ctx ends, which is no error. A backlog of 0 is all.
func (a *Audit) Follow(ctx context.Context, filter ledger.Filter, backlog int) iter.Seq2[*ledger.Entry, error] {
	return a.log.Follow(ctx, filter, backlog)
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

// Record finds one of those by the start of its id.
func (a *Audit) Record(idPrefix string) (*ledger.Fact, error) { return a.log.Fact(idPrefix) }

// Policy finds a policy's text, by the start of its digest or of the id of a receipt that it decided.
func (a *Audit) Policy(ctx context.Context, prefix string) (*receipts.PolicyChange, error) {
	entry, err := a.log.Get(prefix)
	switch {
	case fault.Is(err, fault.NotFound) && len(prefix) >= ledger.LeastDigestDigits:
		return a.log.Policy(ctx, prefix)
	case err != nil:
		return nil, err
	case entry.Receipt.Policy == nil:
		return nil, fault.New(fault.NotFound, "no policy was asked about call %s", entry.Receipt.ID).WithHint("`cap receipts show` says what stopped it")
	}
	return a.log.Policy(ctx, string(entry.Receipt.Policy.Digest))
}

// Verdict says what came of a call that asked for approval. It is empty for any other.
func (a *Audit) Verdict(call *receipts.Receipt) (ledger.Verdict, error) {
	if call.Reason != receipts.Reason(fault.ApprovalRequired) {
		return ledger.Verdict{}, nil
	}
	return a.log.Verdict(call)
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
