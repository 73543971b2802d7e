package registry

import (
	"context"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// replay concludes the attempt if its idempotency key has been used.
func (a *attempt) replay(ctx context.Context) bool {
	if a.plan.call.IdempotencyKey == "" {
		return false
	}
	first, err := a.firstRun(ctx)
	if err != nil {
		a.fail(receipts.Rejected, err)
	} else if first != nil {
		a.Outcome = Outcome{Receipt: first, Replayed: true}
		if first.State != receipts.Completed {
			a.Err = failure(first.Reason, "%s", first.Error).WithHint("that was this key's run; to try again, give another key")
		}
	}
	return err != nil || first != nil
}

// firstRun waits for the key's run if that is still going.
func (a *attempt) firstRun(ctx context.Context) (*receipts.Receipt, error) {
	log, err := a.openLog()
	if err != nil {
		return nil, err
	}
	claim, err := log.Claim(a.plan.Actor, a.plan.call.IdempotencyKey)
	if err != nil || claim == nil {
		return nil, err
	}
	conflict := fault.New(fault.Conflict, "the idempotency key was used for another call, with receipt %s", claim.ReceiptID).
		WithHint("repeat that call exactly, or give another key")
	if claim.RequestDigest != a.Receipt.Idempotency.RequestDigest {
		return nil, conflict
	}
	a.plan.hold.release()
	for pause := time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		entry, err := log.Get(claim.ReceiptID)
		if err == nil && !a.plan.sameStdin(entry.Receipt) {
			return nil, conflict
		}
		if err == nil {
			return entry.Receipt, nil
		}
		if fault.Is(err, fault.NotFound) {
			_, err = log.RecoverOrFail()
		}
		if err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}
