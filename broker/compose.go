package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index/compose"
	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/receipts"
)

// Compose runs an intent of several steps, as Need runs one. Every step is chosen,
// joined to the one before and authorized before the first starts. Each has its own
// receipt under one run id, and the first that fails ends the chain.
func (b *Broker) Compose(ctx context.Context, intent Intent) (*IntentResult, error) {
	intent.Call.RunID = cmp.Or(intent.Call.RunID, receipts.NewID())
	result := &IntentResult{Steps: []*IntentStep{}, RunID: intent.Call.RunID}
	if intent.Call.IdempotencyKey != "" {
		return result.unstarted(fault.New(fault.Usage, "a chain takes no idempotency key, since a step's output is not kept for the next").
			WithHint("run the step that must not repeat on its own"))
	}
	chain, err := b.chain(ctx, intent, result)
	if err != nil {
		return result.unstarted(err)
	}
	calls := make([]Call, len(result.Steps))
	for i, step := range result.Steps {
		calls[i] = ForEntry(intent.Call, step.entry)
		calls[i].Input = nil
		if len(step.entry.Effects) == 0 {
			calls[i].Grants = authority.Grants{} // it has no use for them
		}
		if limits := &calls[i].Limits; strings.HasPrefix(binder.Normalize(step.entry.Locator), "native:") {
			limits.MemoryBytes, limits.Pids, limits.CPUs = 0, 0, 0 // these bound outside code, and it runs none
		}
	}
	calls[0].Input, _ = chain.Input(0, nil)
	if plans := b.authorizeChain(ctx, intent, calls, result); result.Result == nil {
		b.runChain(ctx, chain, calls, plans, result)
	}
	if result.Error == nil {
		return result, nil
	}
	if b.concealResult(intent.Call, result.Result); b.conceals(intent.Call) {
		for _, step := range result.Steps {
			step.Receipt = ConcealReceipt(step.Receipt)
		}
	}
	return result, result.Error
}

// chain chooses and joins the steps.
func (b *Broker) chain(ctx context.Context, intent Intent, result *IntentResult) (*compose.Chain, error) {
	parts, err := compose.Split(intent.Text)
	if err != nil {
		return nil, err
	}
	if intent.Call.Input, err = text.Decode(intent.Call.Input); err != nil {
		return nil, fault.New(fault.Usage, "the input is not JSON: %w", err)
	}
	contracts, err := b.choose(ctx, intent, parts, result)
	if err != nil {
		return nil, err
	}
	chain, err := compose.Plan(contracts, intent.Call.Input)
	if err != nil {
		return nil, err
	}
	result.Contract = chain.Contract
	for i, step := range chain.Steps {
		result.Steps[i].Wires = step.Wires
	}
	return chain, nil
}

func (b *Broker) runChain(ctx context.Context, chain *compose.Chain, calls []Call, plans []*Plan, result *IntentResult) {
	var stdout, stderr []byte
	var value json.RawMessage
	for i, call := range calls {
		var err error
		if call.Input, err = chain.Input(i, value); err != nil {
			result.Result = Unstarted(err)
			break
		}
		if call, err = b.registry.Hold(plans[i], call); err != nil {
			result.conclude(i, b.refuseStep(plans[i], err))
			break
		}
		ran, err := b.Run(ctx, call)
		result.conclude(i, ran)
		stdout = slices.Concat(stdout, []byte(ran.Stdout), ran.StdoutBytes)
		stderr = slices.Concat(stderr, []byte(ran.Stderr), ran.StderrBytes)
		if value = ran.Output; err != nil {
			break
		}
	}
	result.Stdout, result.StdoutBytes = textOrBytes(stdout)
	result.Stderr, result.StderrBytes = textOrBytes(stderr)
}

// conclude makes the result of step i the chain's.
func (r *IntentResult) conclude(i int, result *Result) {
	r.Steps[i].record(result)
	if r.Result = result; result.Error != nil {
		r.Error = fault.From(fmt.Errorf("step %d (%s): %w", i+1, r.Steps[i].Ability.ID, result.Error))
	}
}
