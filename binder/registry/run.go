package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/changes"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
	"github.com/capbroker/capbroker/workload"
)

// Outcome is how an attempt ended.
type Outcome struct {
	// Receipt is signed and on disk.
	Receipt *receipts.Receipt
	// Value is a completed call's result.
	Value json.RawMessage
	// Err is nil only if the attempt completed. Its code is the receipt's reason.
	// Unlike the receipt, it may quote the guest.
	Err *fault.Error
	// Exception is set if a call raised.
	Exception *workload.Exception
}

// Run is the only function that launches an artifact. Every call that gets a
// binding leaves exactly one receipt, and is reported in the Outcome however it
// ended. An error means that there was no binding, or that the log failed.
func (r *Registry) Run(ctx context.Context, call Call) (*Outcome, error) {
	if call.Actor == "" {
		return nil, fault.New(fault.Usage, "a call needs an actor")
	}
	began := time.Now()
	openLog := inBackground(r.Ledger)
	defer openLog() //nolint:errcheck // only waits, so that nothing outlives the call

	release, err := r.store.Hold()
	if err != nil {
		return nil, err
	}
	release = sync.OnceFunc(release)
	defer release()
	plan, err := r.plan(ctx, call)
	if err != nil {
		return nil, err
	}
	defer plan.files.close()
	if call.Planned != nil {
		call.Planned()
	}

	a := &attempt{call: call, plan: plan, Outcome: Outcome{Receipt: draft(call, plan, began)}}
	if a.authorize(ctx) {
		a.launch(ctx, openLog, release)
	}
	log, err := openLog()
	if err == nil {
		err = log.Append(a.Receipt)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot record the receipt: %w", err)
	}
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
	call Call
	plan *Plan
}

func draft(call Call, plan *Plan, began time.Time) *receipts.Receipt {
	b := plan.Binding
	receipt := &receipts.Receipt{
		Version: receipts.Version, ID: receipts.NewID(), StartedAt: began.UTC(),
		BinderID: b.BinderID, Substrate: b.Substrate, Locator: b.Locator, ImmutableArtifact: b.ImmutableArtifact,
		Authority: b.Authority, Evidence: b.Evidence, Materials: b.Materials, Symbol: b.Workload.Symbol,
		BindingDigest: plan.BindingDigest, ResolvedAt: b.CreatedAt,
		Actor: call.Actor, RunID: call.RunID, ThreadID: call.ThreadID,
		Grants: receipts.Grants{Mounts: plan.Grants.Mounts, Env: slices.Sorted(maps.Keys(plan.Grants.Env))},
	}
	// The envelope's authority has no note.
	receipt.Authority.Note = ""
	if plan.Limits.Check() == nil {
		receipt.Limits = plan.Limits
	}
	recordRequest(receipt, call.Args, plan.input, b.Workload.Convention)
	return receipt
}

// authorize concludes the attempt unless it may launch.
func (a *attempt) authorize(ctx context.Context) bool {
	if len(a.plan.Obstacles) > 0 {
		a.fail(receipts.Rejected, a.plan.Obstacles[0])
		return false
	}
	if len(a.plan.ApprovalReasons) == 0 {
		return true
	}
	var err error
	if a.call.Approver != nil {
		a.Receipt.Approval, err = a.call.Approver(ctx, a.plan)
	}
	if err == nil && a.Receipt.Approval == nil {
		err = a.plan.ApprovalRequired()
	}
	if err != nil {
		a.Receipt.Approval = nil
		a.fail(receipts.Rejected, err)
	}
	return err == nil
}

// launch syncs the intent while the backend prepares the sandbox, and concludes the attempt.
func (a *attempt) launch(ctx context.Context, openLog func() (*ledger.Ledger, error), releaseStore func()) {
	a.Receipt.Isolation = a.plan.Isolation
	intent := *a.Receipt
	intent.Conclude(a.lostState(), receipts.Interrupted, intent.StartedAt)
	intent.Error = "the broker died before the run's end was recorded"
	recorded := inBackground(func() (struct{}, error) {
		log, err := openLog()
		if err == nil {
			err = log.Begin(&intent)
		}
		return struct{}{}, err
	})

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	job := a.plan.job(a.call)
	streams := connect(job, a.call, a.plan.input, stop)
	before := changes.Before(job.Mounts)
	admitted := false
	job.Admit = func() error {
		_, err := recorded()
		if job.Module == "" {
			// A tree has a lock of its own. A module has only the store's.
			releaseStore()
		}
		admitted = err == nil
		return err
	}
	result, err := a.plan.backend.Run(ctx, job)
	if _, logErr := recorded(); logErr != nil {
		err = fmt.Errorf("cannot record the intent: %w", logErr)
	} else if err == nil && !admitted {
		err = fault.New(fault.Backend, "backend %s did not wait to be admitted", a.plan.Isolation)
	}

	a.Receipt.Controls = result.Controls
	if admitted {
		a.Receipt.Observed.Files, a.Receipt.Observed.FilesOmitted = before.Changes()
	}
	switch {
	case err == nil:
		streams.record(a.Receipt)
		a.conclude(result, streams, context.Cause(ctx))
	case admitted && !errors.Is(err, isolation.ErrNotStarted):
		a.fail(a.lostState(), err)
	default:
		a.fail(receipts.Failed, err)
	}
}

// lostState is the state of a launched run whose end is not established.
func (a *attempt) lostState() receipts.State {
	if a.plan.Grants.ChangesWorld() {
		return receipts.Unknown
	}
	return receipts.Failed
}
