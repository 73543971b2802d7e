package registry

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

const (
	// trialLifetime is how long a backend that worked is chosen without a new trial.
	// It attests each run afresh, so a stale trial can only end in a refusal.
	trialLifetime = time.Hour
	// trialRecheck is how soon a process that lives long notices a new situation.
	trialRecheck = 5 * time.Second
)

// backendFor gives the backend that is named, and no other. With no name it gives the
// registry's own choice if that runs the kind, as a binder's code is held to it too.
// Otherwise it gives the first that works here and holds the required controls.
func (r *Registry) backendFor(ctx context.Context, kind workload.Kind, name string, required ...observe.ControlName) (Backend, error) {
	candidates := slices.DeleteFunc(slices.Clone(r.config.Backends), func(b Backend) bool { return b.Kind != kind })
	if name == "" && slices.ContainsFunc(candidates, func(b Backend) bool { return b.Name == r.config.Isolation }) {
		name = r.config.Isolation
	}
	// A built-in is no sandbox's guest, so a standing choice of one does not concern it.
	if name != "" && name != "auto" && kind != workload.Builtin || len(candidates) == 0 {
		return named(candidates, kind, name)
	}
	if candidates = slices.DeleteFunc(candidates, func(b Backend) bool { return b.NamedOnly }); len(candidates) == 1 {
		return candidates[0], nil
	}
	var working []Backend
	var causes, fixes []string
	for _, backend := range candidates {
		controls, err := r.trial(ctx, backend)
		if ctx.Err() != nil {
			return Backend{}, ctx.Err()
		}
		if err != nil {
			failure := fault.From(err)
			causes = append(causes, backend.Name+": "+failure.Error())
			if failure.Hint != "" {
				fixes = append(fixes, "for "+backend.Name+", "+failure.Hint)
			}
			continue
		}
		if !slices.ContainsFunc(required, func(name observe.ControlName) bool { return !controls[name].Enforced }) {
			return backend, nil
		}
		working = append(working, backend)
	}
	if len(working) > 0 {
		return working[0], nil // it will say which limit it cannot hold, and why
	}
	return Backend{}, fault.New(fault.Backend, "no sandbox can be made here (%s)", strings.Join(causes, "; ")).
		WithHint("%s", strings.Join(fixes, "; or "))
}

// standingChoice is the backend of a call that names none.
func (r *Registry) standingChoice(kind workload.Kind) string {
	if kind == workload.WASI && r.config.IsolationSparesWASM {
		return "auto"
	}
	return r.config.Isolation
}

func named(candidates []Backend, kind workload.Kind, name string) (Backend, error) {
	names := []string{"auto"}
	for _, backend := range candidates {
		if backend.Name == name {
			return backend, nil
		}
		names = append(names, backend.Name)
	}
	return Backend{}, fault.New(fault.Backend, "no backend called %q runs %s workloads", name, kind).
		WithHint("--isolation takes %s for this artifact", strings.Join(names, " or "))
}

// Collect has the backends free their copies of what has left the store, and counts those.
func Collect(ctx context.Context, backends []Backend) (freed int) {
	for _, backend := range backends {
		if collector, ok := backend.Backend.(isolation.Collector); ok {
			freed += collector.Collect(ctx)
		}
	}
	return freed
}

// trial is a probe's answer. Only one that worked is kept on disk.
type trial struct {
	At       time.Time
	Controls observe.Controls
	err      error
}

func (t trial) within(lifetime time.Duration) bool { return time.Since(t.At).Abs() < lifetime }

// trials has the latest of each backend, by name.
type trials struct {
	// turn is a lock that a cancelled call need not wait for.
	turn   chan struct{}
	latest map[string]trial
}

// trial shares a fresh answer, even a failure: a burst of calls would otherwise each
// wait in turn for an engine that is silent.
func (r *Registry) trial(ctx context.Context, backend Backend) (observe.Controls, error) {
	select {
	case r.trials.turn <- struct{}{}:
		defer func() { <-r.trials.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	known := r.trials.latest[backend.Name]
	if !known.within(trialRecheck) {
		if known.Controls, known.err = r.probe(ctx, backend); ctx.Err() == nil {
			known.At = time.Now()
			r.trials.latest[backend.Name] = known
		}
	}
	return known.Controls, known.err
}

// probe spares a backend that has lately worked in the same situation.
func (r *Registry) probe(ctx context.Context, backend Backend) (observe.Controls, error) {
	memory, key := perBuild{r.store}, "trial "+backend.Name
	if situated, ok := backend.Backend.(isolation.Situated); ok {
		key += situated.Situation()
	}
	var known trial
	if kept, ok := memory.Recall(key); ok && json.Unmarshal(kept, &known) == nil && known.within(trialLifetime) {
		return known.Controls, nil
	}
	controls, err := backend.Probe(ctx)
	if err != nil {
		return nil, err
	}
	if encoded, err := json.Marshal(trial{At: time.Now(), Controls: controls}); err == nil {
		_ = memory.Remember(key, encoded) // without it, the next process only probes again
	}
	return controls, nil
}
