package broker

import (
	"cmp"
	"context"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// ChainApprover decides on a whole chain, given the plan of each step. It returns nil to refuse.
type ChainApprover func(ctx context.Context, plans []*Plan) (*receipts.Approval, error)

// authorizeChain gives the result a Result only if a step would not start. It gives
// each call the approval that was asked for on its behalf, and returns the plans.
func (b *Broker) authorizeChain(ctx context.Context, intent Intent, calls []Call, result *IntentResult) []*Plan {
	plans := make([]*Plan, len(calls))
	var unapproved []int
	for i, call := range calls {
		var err error
		if plans[i], err = b.planStep(ctx, call, i > 0); err == nil {
			err = b.registry.Authorize(ctx, plans[i], nil, i > 0)
		}
		if fault.Is(err, fault.ApprovalRequired) {
			unapproved = append(unapproved, i)
		} else if err != nil {
			result.conclude(i, b.refuseStep(plans[i], err))
			return nil
		}
		calls[i].Approver = nil
	}
	if intent.Call.Planned != nil {
		intent.Call.Planned()
	}

	approver := intent.Call.Approver
	if intent.Approver != nil && len(unapproved) > 0 {
		approval, err := intent.Approver(ctx, plans)
		approver = func(context.Context, *Plan) (*receipts.Approval, error) { return approval, err }
	}
	// The first refusal is the chain's. The others get receipts too, so that all can be approved at once.
	for _, i := range unapproved {
		if err := b.registry.Authorize(ctx, plans[i], approver, i > 0); err != nil {
			refusal := b.refuseStep(plans[i], err)
			if result.Steps[i].record(refusal); result.Result == nil {
				result.conclude(i, refusal)
			}
			continue
		}
		calls[i].Approver = plans[i].Reapprove
	}
	return plans
}

// planStep is Plan, failing for any obstacle but the want of approval. A later step's input is yet to come.
func (b *Broker) planStep(ctx context.Context, call Call, later bool) (*Plan, error) {
	promised, err := b.prepare(ctx, &call)
	if err != nil {
		return nil, err
	}
	if later {
		promised.badInput = nil
	}
	plan, err := b.registry.Plan(ctx, call)
	if err != nil {
		return nil, err
	}
	for _, obstacle := range plan.Obstacles {
		if obstacle.Code != fault.ApprovalRequired {
			return plan, obstacle
		}
	}
	return plan, nil
}

// refuseStep leaves a receipt if the step has a binding.
func (b *Broker) refuseStep(plan *Plan, cause error) *Result {
	if plan == nil || plan.Binding == nil {
		return Unstarted(cause)
	}
	receipt, err := b.registry.Refuse(plan, cause)
	result := Unstarted(cmp.Or(err, cause))
	if err != nil {
		return result
	}
	result.State, result.Receipt = receipt.State, receipt
	if fault.Is(cause, fault.ApprovalRequired) {
		result.Error = result.Error.WithHint("add --approve, or approve each refused step, as in `cap approve %s --standing 1h`", receipt.ID)
	}
	return result
}
