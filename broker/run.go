package broker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"unicode/utf8"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

type (
	// Target is what to bind: a locator, and how to read it.
	Target = registry.Target
	// Call is one request to run a target.
	Call = registry.Call
	// Plan is what a call would run, and every reason that it would not.
	Plan = registry.Plan
	// Approver decides on a call while it waits.
	Approver = registry.Approver
)

// Result is the document that describes a run.
type Result struct {
	State receipts.State `json:"state"`
	// Output is the result of a function or an ability.
	Output json.RawMessage `json:"output"`
	// Each stream is held as text or, if it is not UTF-8, as bytes.
	Stdout      string `json:"stdout"`
	StdoutBytes []byte `json:"stdoutBase64,omitempty"`
	Stderr      string `json:"stderr"`
	StderrBytes []byte `json:"stderrBase64,omitempty"`
	// Receipt is nil only if nothing could be bound or recorded.
	Receipt *receipts.Receipt `json:"receipt"`
	// Replayed says that nothing ran: Receipt is that of the idempotency key's first
	// run, whose output was not kept.
	Replayed  bool                `json:"replayed,omitempty"`
	Error     *fault.Error        `json:"error,omitempty"`
	Exception *workload.Exception `json:"exception,omitempty"`
}

// Unstarted is the result of a call that failed before it had a receipt.
func Unstarted(err error) *Result {
	result := &Result{State: receipts.Failed, Error: fault.From(err)}
	switch result.Error.Code {
	case fault.NotLocked, fault.PolicyDenied:
		result.State = receipts.Rejected
	case fault.Cancelled:
		result.State = receipts.Cancelled
	}
	return result
}

// Run runs a call in a fresh sandbox and records its receipt. Its locator may be an
// ability's id, whose contract then holds. There is always a Result; the error is
// its Error, and is nil only if the call completed.
//
// Output for which the call has no writer is held in the Result, and is then
// limited by default to registry.MostHeldBytes.
//
// If policy denies a call that names a host file, only the local user is told why.
func (b *Broker) Run(ctx context.Context, call Call) (*Result, error) {
	var stdout, stderr bytes.Buffer
	if call.Stdout == nil || call.Stderr == nil {
		call.Limits.OutputBytes = cmp.Or(call.Limits.OutputBytes, registry.MostHeldBytes)
	}
	if call.Stdout == nil {
		call.Stdout = &stdout
	}
	if call.Stderr == nil {
		call.Stderr = &stderr
	}

	var outcome *registry.Outcome
	asked := call
	promised, err := b.prepare(ctx, &call)
	if err == nil {
		outcome, err = b.registry.Run(ctx, call)
	}
	var result *Result
	if err != nil {
		result = Unstarted(err)
	} else {
		result = &Result{
			State: outcome.Receipt.State, Output: outcome.Value, Receipt: outcome.Receipt,
			Replayed: outcome.Replayed, Error: outcome.Err, Exception: outcome.Exception,
		}
		if promised != nil {
			promised.settle(result)
		}
	}
	result.Stdout, result.StdoutBytes = textOrBytes(stdout.Bytes())
	result.Stderr, result.StderrBytes = textOrBytes(stderr.Bytes())
	if b.concealResult(asked, result); result.Error != nil {
		return result, result.Error
	}
	return result, nil
}

func textOrBytes(stream []byte) (string, []byte) {
	if utf8.Valid(stream) {
		return string(stream), nil
	}
	return "", stream
}

// Plan says what a call would run. It runs nothing and leaves no receipt.
func (b *Broker) Plan(ctx context.Context, call Call) (*Plan, error) {
	plan, err := b.Explain(ctx, call)
	if err != nil {
		return nil, b.concealError(call, err)
	}
	b.concealPlan(call, plan)
	return plan, nil
}

// Explain is Plan for the operator. Whoever the call's actor is, a denial names each
// host file with its symlinks resolved, so do not pass the answer on to that actor.
func (b *Broker) Explain(ctx context.Context, call Call) (*Plan, error) {
	if _, err := b.prepare(ctx, &call); err != nil {
		return nil, err
	}
	return b.registry.Plan(ctx, call)
}
