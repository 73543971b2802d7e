package registry

import (
	"context"
	"io"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rootfs"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/workload"
)

// Host returns the services that a binder gets while it binds target.
func (r *Registry) Host(target Target) binder.Host {
	return host{Content: r.store, registry: r, target: target}
}

type host struct {
	binder.Content
	registry *Registry
	target   Target
}

func (h host) Bind(ctx context.Context, req binder.Request) (*binder.Binding, error) {
	req.Actor, req.Offline, req.Refresh = h.target.Actor, h.target.Offline || req.Offline, h.target.Refresh
	return h.registry.bind(ctx, req, false)
}

func (h host) Unpack(ctx context.Context, layer workload.Layer) error {
	return rootfs.Unpack(ctx, h.registry.store, layer)
}

func (h host) Track(name string, size int64, body io.ReadCloser) io.ReadCloser {
	if track := h.registry.config.Track; track != nil {
		return track(name, size, body)
	}
	return body
}

func (h host) RunHelper(ctx context.Context, helper workload.Workload, stdin io.Reader, stdout io.Writer) error {
	backend, err := h.registry.backendFor(ctx, helper.Kind, "")
	if err != nil {
		return err
	}
	files, err := h.registry.open(ctx, helper)
	if err != nil {
		return err
	}
	defer files.close()
	limits := authority.Limits{TimeoutMillis: 600_000, MemoryBytes: 2 << 30}
	job := newJob(helper, files, nil, authority.Grants{}, limits.WithDefaults())
	var stderr tail
	job.Stdin, job.Stdout, job.Stderr, job.Admit = stdin, stdout, &stderr, ctx.Err
	result, err := backend.Run(ctx, job)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case fault.Is(err, fault.NoSuchSymbol):
		return fault.New(fault.Unsupported, "the runtime cannot start a helper: %w", err)
	case err != nil:
		return err
	case result.Ending != isolation.Exited || result.ExitCode != 0:
		return fault.New(fault.Unsupported, "a binder's helper failed (%s, status %d): %s",
			result.Ending, result.ExitCode, strings.TrimSpace(string(stderr)))
	}
	return nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 2000
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}
