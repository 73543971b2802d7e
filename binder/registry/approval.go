package registry

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/pending"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// logOpener gives the log, when it turns out to be needed.
type logOpener func() (*ledger.Ledger, error)

// approval finds or asks for the approval that a call needs.
func (r *Registry) approval(ctx context.Context, p *Plan, openLog logOpener) (*receipts.Approval, error) {
	approval, err := r.existingApproval(p, openLog)
	if !fault.Is(err, fault.ApprovalRequired) || p.call.Approver == nil {
		return approval, err
	}
	if approval, err = p.call.Approver(ctx, p); err != nil || approval == nil {
		return nil, cmp.Or(err, p.approvalRequired())
	}
	given := &receipts.Approval{Approver: r.actor(approval.Approver).Name, Method: receipts.ByPrompt}
	// Policy may have changed while the person thought.
	rules, err := r.Policy()
	if err != nil {
		return nil, err
	}
	if denials := r.judge(p, rules); len(denials) > 0 {
		return nil, denials[0]
	}
	decision, err := r.mayApprove(given.Approver, given.Method, 0, p.receipt)
	if err = cmp.Or(err, decision.Err()); err != nil {
		return nil, err
	}
	return given, nil
}

// existingApproval is the caller's own or a stored one, if policy honours it today.
func (r *Registry) existingApproval(p *Plan, openLog logOpener) (*receipts.Approval, error) {
	refusal := p.approvalRequired()
	if p.call.Approve {
		decision, err := r.mayApprove(p.Actor, receipts.ByFlag, 0, p.receipt)
		if p.Policy = append(p.Policy, decision...); err != nil {
			return nil, err
		}
		if decision.Err() == nil {
			return &receipts.Approval{Approver: p.Actor, Method: receipts.ByFlag}, nil
		}
		refusal = fault.New(fault.ApprovalRequired, "%w; --approve does not count, as %w", refusal, decision.Err())
	}
	log, err := openLog()
	if err != nil {
		return nil, err
	}
	approval, err := r.storedApproval(log, p, p.receipt.ScopeDigest)
	if approval != nil || err != nil {
		return approval, err
	}
	// An Approver's answer may come by the same stream, so with one it is read only if need be.
	if p.call.Approver != nil {
		if approval, err = r.storedApproval(log, p, p.receipt.CallDigest); approval == nil {
			return nil, cmp.Or(err, refusal)
		}
	}
	if err := p.sealStdin(); err != nil {
		return nil, err
	}
	if approval, err = r.storedApproval(log, p, p.receipt.CallDigest); approval == nil {
		return nil, cmp.Or(err, refusal)
	}
	if err := p.checkSilentStdin(); err != nil {
		return nil, err
	}
	return approval, nil
}

func (r *Registry) storedApproval(log *ledger.Ledger, p *Plan, covers digest.Digest) (*receipts.Approval, error) {
	candidates, err := log.Covering(covers)
	for _, stored := range candidates {
		decision, err := r.mayApprove(stored.Approver, stored.Method, seconds(stored.ExpiresAt.Sub(stored.CreatedAt)), p.receipt)
		if err != nil {
			return nil, err
		}
		if decision.Err() == nil {
			return &receipts.Approval{Approver: stored.Approver, Method: stored.Method, ID: stored.ID}, nil
		}
	}
	return nil, err
}

func seconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

func (p *Plan) approvalRequired() error {
	return fault.New(fault.ApprovalRequired, "%s needs approval: %s", p.Binding.ImmutableArtifact, strings.Join(p.ApprovalReasons, ", and "))
}

// Refused is a call that was refused for want of approval.
type Refused struct {
	Receipt *receipts.Receipt `json:"receipt"`
	// Payload matches the receipt's digests. It is nil if it is no longer kept.
	Payload *pending.Payload `json:"payload"`
}

// Refused returns the exact call behind a receipt, for an approver to read.
func (r *Registry) Refused(receiptID string) (*Refused, error) {
	log, err := r.Ledger()
	if err != nil {
		return nil, err
	}
	entry, err := log.Get(receiptID)
	if err != nil {
		return nil, err
	}
	receipt := entry.Receipt
	if receipt.State != receipts.Rejected || receipt.Reason != receipts.Reason(fault.ApprovalRequired) {
		return nil, fault.New(fault.Conflict, "call %s was not refused for want of approval: it is %s %s", receipt.ID, receipt.State, receipt.Reason).
			WithHint("give the id that a call which needs approval printed")
	}
	if err := stillOpen(log, receipt.ID); err != nil {
		return nil, err
	}
	refused := &Refused{Receipt: receipt}
	if payload := r.pending().Load(receipt.ID); callDigest(receipt, payload) == receipt.CallDigest {
		refused.Payload = &payload
	}
	return refused, nil
}

// Approve signs an approval of a refused call, for one use or standing, if policy
// lets the approver give it.
func (r *Registry) Approve(receiptID, approver string, standing bool, lasts time.Duration) (*ledger.Approval, error) {
	if lasts <= 0 {
		return nil, fault.New(fault.Usage, "an approval must last for some time")
	}
	refused, err := r.Refused(receiptID)
	if err != nil {
		return nil, err
	}
	call, now := refused.Receipt, time.Now().UTC()
	approval := receipts.StoredApproval{
		Method: receipts.BySingle, Covers: call.CallDigest, Approver: r.actor(approver).Name, CreatedAt: now, ExpiresAt: now.Add(lasts),
		ReceiptID: call.ID, Actor: call.Actor, Locator: call.Locator, Symbol: call.Symbol,
		ImmutableArtifact: call.ImmutableArtifact, BindingDigest: call.BindingDigest,
	}
	if standing {
		approval.Method, approval.Covers = receipts.ByStanding, call.ScopeDigest
	}
	decision, err := r.mayApprove(approver, approval.Method, seconds(lasts), call)
	if err = cmp.Or(err, decision.Err()); err != nil {
		return nil, err
	}
	log, err := r.OpenLedger()
	if err != nil {
		return nil, err
	}
	stored, err := log.Approve(approval)
	if err == nil {
		r.pending().Forget(call.ID)
	}
	return stored, err
}

func (r *Registry) pending() pending.Folder { return pending.In(r.config.Home) }
