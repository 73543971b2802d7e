package broker

import (
	"context"
	"sync"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// ExecutionTarget is a backend, as a live probe found it.
type ExecutionTarget struct {
	Name string        `json:"name"`
	Runs workload.Kind `json:"runs"`
	// Available says that a trial sandbox was made. If not, Error says why.
	Available bool         `json:"available"`
	Error     *fault.Error `json:"error,omitempty"`
	// Default says that `--isolation auto` picks it for a run that sets no limit.
	Default bool `json:"default"`
	// Features has every control, and is true only for those that held in the trial.
	Features map[observe.ControlName]bool `json:"features"`
	Controls observe.Controls             `json:"controls,omitempty"`
}

// honourRuntimes keeps a guest that was meant for gVisor from running on the host's
// kernel: once a runtime is named, "auto" takes only a backend that has one.
func (b *Broker) honourRuntimes() {
	docker, kubernetes := b.config.Docker.Runtime != "", b.config.Kubernetes.RuntimeClass != ""
	has := map[string]bool{"docker": docker, "kubernetes": kubernetes}
	for i, backend := range b.backends {
		b.backends[i].NamedOnly = (docker || kubernetes) && backend.Kind == workload.Linux && !has[backend.Name]
	}
}

// Targets probes every backend now. Those of one kind are listed fastest first.
func (b *Broker) Targets(ctx context.Context) []ExecutionTarget {
	targets := make([]ExecutionTarget, len(b.backends))
	var probes sync.WaitGroup
	for i, backend := range b.backends {
		probes.Go(func() {
			target := ExecutionTarget{Name: backend.Name, Runs: backend.Kind, Features: map[observe.ControlName]bool{}}
			if controls, err := backend.Probe(ctx); err != nil {
				target.Error = fault.From(err)
			} else {
				target.Available, target.Controls = true, controls
			}
			for _, name := range observe.ControlNames() {
				target.Features[name] = target.Controls[name].Enforced
			}
			targets[i] = target
		})
	}
	probes.Wait()
	served := map[workload.Kind]bool{}
	for i, target := range targets {
		if target.Available && !b.backends[i].NamedOnly && !served[target.Runs] {
			targets[i].Default, served[target.Runs] = true, true
		}
	}
	return targets
}
