package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/changes"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/builtin"
	"github.com/capbroker/capbroker/isolation/egress"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// launch syncs the intent while the backend prepares the sandbox. It concludes the
// attempt, unless the log finds its approval or its key taken.
func (a *attempt) launch(ctx context.Context) {
	waiting := a.registry.standbys.take(a.plan)
	if waiting == nil {
		if err := a.registry.openContent(ctx, a.plan); err != nil {
			a.fail(receipts.Rejected, err)
			return
		}
	}
	job := a.plan.job()
	access, err := openAccess(a.plan.Grants, egress.Config{Upstream: http.ProxyFromEnvironment, ByAddress: true}, job)
	if err != nil {
		a.fail(receipts.Rejected, err)
		return
	}
	record := a.intent()
	// An intent that uses something up waits until the backend has accepted the job.
	begun := a.Receipt.Idempotency == nil && (a.Receipt.Approval == nil || a.Receipt.Approval.Method != receipts.BySingle)
	if begun && waiting == nil {
		go record() //nolint:errcheck // Admit gets the same result
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	streams := connect(job, a.plan.call, a.plan.input, &access.redactor, stop)
	before := changes.Before(job.Mounts, onlyChange(a.plan.backend.Backend, job))
	admitted := false
	job.Admit = func() error {
		err := record()
		begun = true
		if admitted = err == nil; admitted {
			a.plan.hold.release()
		}
		return err
	}
	run := a.plan.backend.Run
	if waiting != nil {
		run = waiting.run
	}
	result, err := run(ctx, job)
	streams.flush()
	var logErr error
	if begun {
		logErr = record()
	}
	switch {
	case errors.Is(logErr, ledger.ErrClaimed), fault.Is(logErr, fault.ApprovalRequired):
		a.Receipt.Approval = nil
		return
	case logErr != nil:
		err = fmt.Errorf("cannot record the intent: %w", logErr)
	case err == nil && !admitted:
		err = fault.New(fault.Backend, "backend %s did not wait to be admitted", a.plan.Isolation)
	}

	a.Receipt.Isolation, a.Receipt.Controls, a.Receipt.UpstreamReceipt = a.plan.Isolation, result.Controls, result.Upstream
	if waiting != nil {
		a.Receipt.Standby = waiting.kind()
	}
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
	access.settle(&a.Outcome)
}

// onlyChange spares a built-in that changes one file the scan of a whole grant.
func onlyChange(backend isolation.Backend, job *isolation.Job) string {
	if table, ok := backend.(builtin.Table); ok && table[job.Workload.Symbol].Changes != nil {
		return table[job.Workload.Symbol].Changes(job.Input)
	}
	return ""
}

// intent writes the receipt that the run gets if this process dies.
func (a *attempt) intent() (write func() error) {
	intent := *a.Receipt
	intent.Conclude(a.lostState(), receipts.Interrupted, intent.StartedAt)
	intent.Isolation, intent.Error = a.plan.Isolation, "the run's end was not recorded: the broker died, or could not write its log"
	return sync.OnceValue(func() error {
		log, err := a.logWithPolicy()
		if err == nil {
			err = log.Begin(&intent)
		}
		if voucher := a.registry.config.Voucher; err == nil && voucher != nil {
			err = voucher.Accept(intent.Provenance)
		}
		return err
	})
}

// lostState is the state of a launched run whose end is not established.
func (a *attempt) lostState() receipts.State {
	if a.plan.Grants.ChangesWorld() {
		return receipts.Unknown
	}
	return receipts.Failed
}
