package web

import (
	"context"
	"sync"
	"time"

	"github.com/capbroker/capbroker/broker"
)

// trial is the last probe of the backends. A probe starts real sandboxes, so there
// is one for the first view, and then only when someone asks.
type trial struct {
	mu      sync.Mutex
	at      time.Time
	targets []broker.ExecutionTarget
}

// result probes unless a probe has ended since the time given.
func (t *trial) result(ctx context.Context, b *broker.Broker, since time.Time) ([]broker.ExecutionTarget, time.Time) {
	const patience = 30 * time.Second
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.at.After(since) {
		// Others will read the result, so it must not depend on this visitor staying.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		t.targets = b.Targets(ctx)
		t.at = time.Now()
	}
	return t.targets, t.at
}

type backendsView struct {
	Targets   []broker.ExecutionTarget
	ProbedAt  time.Time
	Executors map[string]string
}

func (v *visit) backends() error {
	if _, err := v.service.Oversee(v.caller); err != nil {
		return err
	}
	view := backendsView{Executors: v.broker.Executors()}
	view.Targets, view.ProbedAt = v.trial.result(v.r.Context(), v.broker, time.Time{})
	return v.show("backends", "Backends", view)
}

func (v *visit) probe() error {
	if _, err := v.service.Oversee(v.caller); err != nil {
		return err
	}
	v.trial.result(v.r.Context(), v.broker, time.Now())
	return v.goTo("backends", "Each backend was tried again.")
}
