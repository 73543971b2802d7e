package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// bind pins every step, and judges it by what it really is. A compiled plan gives
// each its pins.
func (r *run) bind(ctx context.Context, compiled *Compiled) {
	type asked struct{ locator, runtime, platform, noDeps string }
	refreshed := map[asked]bool{}
	for i, s := range r.steps {
		if s.verb != nil {
			continue
		}
		// A name means one thing throughout a workflow.
		key := asked{s.call.Locator, s.call.Runtime, s.call.Platform, fmt.Sprint(s.call.NoDeps)}
		s.call.Refresh, refreshed[key] = s.call.Refresh && !refreshed[key], true
		if compiled != nil {
			s.call.Pins, s.call.Locked = compiled.Steps[i].Pins, true
		}
		call, err := r.parts.Expand(ctx, s.call)
		// A built-in is bound already, unless a fresher index has put another ability in its place.
		if s.contract = call.Contract; err == nil && s.bound() && (s.contract == nil || s.contract.Ability() == *s.plan.Ability()) {
			continue
		}
		s.plan, s.unknown = nil, nil
		// Each later step might wait as long for the same server.
		if r.rehearse(ctx, s, call, err); ctx.Err() != nil || fault.Is(s.obstacle, fault.Unavailable) {
			return
		}
	}
}

// authorize finds an approval for each step that needs one, and spends none.
func (r *run) authorize(ctx context.Context) {
	var approver broker.Approver
	lacking := map[*step]error{}
	var shown []StepPlan
	for _, s := range r.steps {
		if lacking[s] = r.parts.Registry.Authorize(ctx, s.plan, nil, !s.whole); fault.Is(lacking[s], fault.ApprovalRequired) {
			shown = append(shown, r.describe(s))
		}
	}
	if len(shown) > 0 && r.Approver != nil {
		answer := r.Approver(ctx, shown)
		approver = func(context.Context, *broker.Plan) (*receipts.Approval, error) { return new(receipts.Approval), answer }
	}
	for _, s := range r.steps {
		err := lacking[s]
		if s.prompted = approver != nil && fault.Is(err, fault.ApprovalRequired); s.prompted {
			err = r.parts.Registry.Authorize(ctx, s.plan, approver, !s.whole)
		}
		r.obstruct(s, s.Line, err)
	}
}

// refuse gives each bound step that stands in the way its receipt.
func (r *run) refuse() (refused []StepResult, err error) {
	for _, s := range r.steps {
		if s.obstacle == nil {
			continue
		}
		result, err := r.refuseStep(s)
		if err != nil {
			return refused, err
		}
		refused = append(refused, result)
	}
	return refused, nil
}

func (r *run) refuseStep(s *step) (result StepResult, err error) {
	result = s.result(broker.Unstarted(cmp.Or(s.concealment, s.obstacle)))
	if !s.bound() {
		return result, nil
	}
	if result.Receipt, err = r.parts.Registry.Refuse(s.plan, s.obstacle); err != nil {
		return result, err
	}
	if s.concealment != nil {
		result.Receipt = broker.ConcealReceipt(result.Receipt)
	}
	if result.State = result.Receipt.State; result.Error.Code == fault.ApprovalRequired {
		command := "cap approve " + result.Receipt.ID
		if !s.whole {
			// Its input is not known yet, so it cannot be approved as one exact call.
			command += " --standing 1h"
		}
		if result.Error.Hint = fmt.Sprintf("have it approved with `%s`", command); s.plan.Actor == r.parts.LocalUser && !r.Approve {
			result.Error.Hint = fmt.Sprintf("review it with `cap capability plan` and add --approve, or run `%s` first", command)
		}
		if r.DryRun {
			result.Error.Hint += "; an approved dry run still writes nothing"
		}
		if i := slices.IndexFunc(r.problems, func(p Problem) bool { return p.Step == s.number }); i >= 0 {
			r.problems[i].Error = result.Error
		}
	}
	return result, nil
}

// hold gives a step's call at its turn, tied to what was authorized.
func (r *run) hold(s *step) (broker.Call, error) {
	if s.obstacle != nil {
		return s.call, s.obstacle
	}
	if s.verb != nil {
		// Its file is held by access.since. The grant widens if an earlier step removed that file.
		s.plan.Grants.Mounts = s.call.Grants.Mounts
	}
	if s.prompted {
		s.call.Approver = s.plan.Reapprove
	}
	return r.parts.Registry.Hold(s.plan, s.call)
}
