package registry

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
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

// backendFor gives the backend that is named, and no other. With no name it gives
// the first that works here and holds the required controls.
func (r *Registry) backendFor(ctx context.Context, kind workload.Kind, name string, required ...observe.ControlName) (Backend, error) {
	candidates := slices.DeleteFunc(slices.Clone(r.config.Backends), func(b Backend) bool { return b.Kind != kind })
	// A built-in is no sandbox's guest, so a standing choice of one does not concern it.
	if name != "" && name != "auto" && kind != workload.Builtin || len(candidates) == 0 {
		return named(candidates, kind, name)
	}
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	var working []Backend
	var causes, fixes []string
	for _, backend := range candidates {
		controls, err := r.trial(ctx, backend)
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

// trial is a probe that succeeded.
type trial struct {
	At       time.Time
	Controls observe.Controls
}

func (t trial) within(lifetime time.Duration) bool { return time.Since(t.At).Abs() < lifetime }

// trials has the latest of each backend, by name.
type trials struct {
	mu     sync.Mutex
	latest map[string]trial
}

// trial probes a backend, unless it has lately worked in the same situation.
func (r *Registry) trial(ctx context.Context, backend Backend) (observe.Controls, error) {
	r.trials.mu.Lock()
	defer r.trials.mu.Unlock()
	known := r.trials.latest[backend.Name]
	if known.within(trialRecheck) {
		return known.Controls, nil
	}
	memory, key := perBuild{r.store}, "trial "+backend.Name
	if situated, ok := backend.Backend.(isolation.Situated); ok {
		key += situated.Situation()
	}
	known = trial{}
	if kept, ok := memory.Recall(key); !ok || json.Unmarshal(kept, &known) != nil || !known.within(trialLifetime) {
		controls, err := backend.Probe(ctx)
		if err != nil {
			return nil, err
		}
		known = trial{time.Now(), controls}
		if encoded, err := json.Marshal(known); err == nil {
			_ = memory.Remember(key, encoded) // without it, the next process only probes again
		}
	}
	r.trials.latest[backend.Name] = trial{time.Now(), known.Controls}
	return known.Controls, nil
}
