package registry

import (
	"context"
	"io"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rootfs"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/egress"
	"github.com/capbroker/capbroker/workload"
)

// Host returns the services that a binder gets while it binds target.
func (r *Registry) Host(target Target) binder.Host {
	return host{Content: r.store, registry: r, target: target, layers: new(rootfs.Batch)}
}

type host struct {
	binder.Content
	registry *Registry
	target   Target
	layers   *rootfs.Batch
}

func (h host) Bind(ctx context.Context, req binder.Request) (*binder.Binding, error) {
	req.Actor, req.Offline, req.Refresh = h.target.Actor, h.target.Offline || req.Offline, h.target.Refresh
	return h.registry.bind(ctx, req, false)
}

func (h host) Unpack(ctx context.Context, layer workload.Layer) error {
	return h.layers.Unpack(ctx, h.registry.store, layer)
}

func (h host) Track(name string, size int64, body io.ReadCloser) io.ReadCloser {
	if track := h.registry.config.Track; track != nil {
		return track(name, size, body)
	}
	return body
}

func (h host) RunHelper(ctx context.Context, helper workload.Workload, stdin io.Reader, stdout io.Writer) error {
	limits := authority.Limits{TimeoutMillis: 600_000, MemoryBytes: 2 << 30}
	exit, err := h.registry.runOwn(ctx, helper, authority.Grants{}, limits, egress.Config{}, stdin, stdout)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case fault.Is(err, fault.NoSuchSymbol):
		return fault.New(fault.Unsupported, "the runtime cannot start a helper: %w", err)
	case err != nil:
		return err
	case exit.Ending != string(isolation.Exited) || exit.Status != 0:
		return fault.New(fault.Unsupported, "a binder's helper failed (%s, status %d): %s", exit.Ending, exit.Status, exit.Stderr)
	}
	return nil
}
