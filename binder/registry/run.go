package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// Outcome is how an attempt ended.
type Outcome struct {
	// Receipt is signed and on disk.
	Receipt *receipts.Receipt
	// Replayed says that nothing ran: Receipt is that of the idempotency key's first run.
	Replayed bool
	// Value is a completed call's result.
	Value json.RawMessage
	// Err is nil only if the attempt completed. Its code is the receipt's reason.
	// Unlike the receipt, it may quote the guest.
	Err *fault.Error
	// Exception is set if a call raised.
	Exception *workload.Exception
}

// Run is the only function that launches an artifact. Every call that gets a
// binding has exactly one receipt, and is reported in the Outcome however it
// ended. An error means that there was no binding, or that the log failed.
func (r *Registry) Run(ctx context.Context, call Call) (*Outcome, error) {
	openLog := r.OpenLedger
	if r.ledgerIfOpen() == nil {
		openLog = inBackground(openLog)
		defer openLog() //nolint:errcheck // only waits, so that nothing outlives the call
	}

	hold := &hold{store: r.store}
	defer hold.release()
	plan, err := r.plan(ctx, call, hold)
	if err != nil {
		return nil, err
	}
	if plan.Binding == nil {
		return nil, plan.Obstacles[0]
	}
	defer func() { plan.files.close() }()
	plan.releaseSpareHold()
	if call.Planned != nil {
		call.Planned()
	}

	a := &attempt{registry: r, plan: plan, openLog: openLog, Outcome: Outcome{Receipt: plan.receipt}}
	for a.Receipt.State == "" {
		a.advance(ctx)
	}
	if a.Replayed {
		return &a.Outcome, nil
	}
	log, err := a.logWithPolicy()
	if err == nil {
		err = log.Append(a.Receipt)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot record the receipt: %w", err)
	}
	r.standbys.replenish(plan)
	return &a.Outcome, nil
}

// inBackground starts work now, and returns a function that waits for it.
func inBackground[T any](work func() (T, error)) func() (T, error) {
	wait := sync.OnceValues(work)
	go wait() //nolint:errcheck // the caller gets the same result
	return wait
}

// attempt is one call that has a binding, on its way to its receipt.
type attempt struct {
	Outcome
	registry *Registry
	plan     *Plan
	openLog  logOpener
}

// advance concludes the attempt, unless another call took its approval or its
// idempotency key at the last moment. Then there is something new to find.
func (a *attempt) advance(ctx context.Context) {
	if len(a.plan.Obstacles) > 0 {
		a.fail(receipts.Rejected, a.plan.Obstacles[0])
		return
	}
	if a.replay(ctx) {
		return
	}
	var err error
	if len(a.plan.ApprovalReasons) > 0 {
		a.Receipt.Approval, err = a.registry.approval(ctx, a.plan, a.openLog)
	}
	switch {
	case err == nil:
		a.launch(ctx)
	case !fault.Is(err, fault.ApprovalRequired):
		a.fail(receipts.Rejected, err)
	case !a.replay(ctx): // a twin of this call may just have spent the approval
		a.fail(receipts.Rejected, err)
		a.Err.Hint = fmt.Sprintf("have it approved with `cap approve %s`, and run it again", a.Receipt.ID)
		if a.registry.actor(a.plan.Actor).Local && !a.plan.call.Approve {
			a.Err.Hint = fmt.Sprintf("review it with `cap plan` and add --approve, or run `cap approve %s` first", a.Receipt.ID)
		}
		a.registry.pending().Keep(a.Receipt.ID, a.plan.Payload())
	}
}
