package broker

import (
	"context"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/workload"
)

// CheckProtocol runs the protocol suite on a program or, with no command, on this build.
func (b *Broker) CheckProtocol(ctx context.Context, spec BinderSpec, only []string) *conformance.Report {
	return conformance.RunProtocol(ctx, spec, conformance.ProtocolOptions{Setting: b.setting(), Only: only})
}

// CheckBinder runs the protocol and binder suites on a program, in temporary homes.
// Nothing is registered, and no receipt is left in this broker's log.
func (b *Broker) CheckBinder(ctx context.Context, spec BinderSpec, options conformance.BinderOptions) *conformance.Report {
	options.Setting = b.setting()
	return conformance.RunProgram(ctx, spec, options)
}

// setting has this broker's sandboxes, and its binder of images, as a runtime may be one.
func (b *Broker) setting() conformance.Setting {
	return conformance.Setting{
		Binders: slices.DeleteFunc(slices.Clone(b.binders), func(other binder.MetabolicBinder) bool { return other.Info().Scheme != "oci" }),
		Backends: func(dir string) []registry.Backend {
			elsewhere := &Broker{config: b.config, store: home.Store(dir)}
			elsewhere.config.Home = dir
			return elsewhere.containerBackends()
		},
		Isolation: b.config.Isolation,
	}
}

// CheckBackend runs the backend suite on one of this broker's backends, as it is configured.
func (b *Broker) CheckBackend(ctx context.Context, name string, options conformance.BackendOptions) (*conformance.Report, error) {
	sandboxes := slices.DeleteFunc(slices.Clone(b.backends), func(backend registry.Backend) bool { return backend.Kind == workload.Builtin })
	var names []string
	for _, backend := range sandboxes {
		if names = append(names, backend.Name); backend.Name != name {
			continue
		}
		// One cause is of more use than a report of checks that could not run.
		if _, err := backend.Probe(ctx); err != nil {
			return nil, err
		}
		release, err := b.store.Hold()
		if err != nil {
			return nil, err
		}
		defer release()
		options.Home = b.config.Home
		return conformance.RunBackend(ctx, backend, options), nil
	}
	return nil, fault.New(fault.Usage, "there is no backend %q", name).WithHint("name one of %s", strings.Join(names, ", "))
}
