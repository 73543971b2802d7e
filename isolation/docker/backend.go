package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/container"
	"github.com/capbroker/capbroker/observe"
)

// Options set up a Backend.
type Options struct {
	// Home is the broker's, whose store holds the jobs' roots.
	Home string
	// Runtime is one of the engine's, such as runsc. The default is the engine's.
	Runtime string
}

// Backend runs Linux workloads.
type Backend struct {
	home    string
	store   *store.Store
	runtime string

	mu     sync.Mutex
	engine *engine
	// loads lets calls that need one image at once load it once.
	loads singleflight.Group
	// tidying is work that no result waits for: removals, and one sweep.
	tidying sync.WaitGroup
	swept   sync.Once
	// weaken lets tests show that their proof of a control fails without it.
	weaken func(*spec)
}

// New returns the backend. It touches nothing until it is used.
func New(options Options) *Backend {
	return &Backend{home: options.Home, store: home.Store(options.Home), runtime: options.Runtime}
}

// Close waits until the engine has removed every finished container.
func (b *Backend) Close() error {
	b.tidying.Wait()
	if b.engine == nil {
		return nil
	}
	return b.engine.Close()
}

// connected does not remember a failure, since an engine may be started later.
func (b *Backend) connected(ctx context.Context) (_ *engine, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.engine == nil {
		b.engine, err = connect(ctx)
	}
	return b.engine, err
}

// Situation covers which engine would be used, and a local one's restart.
func (b *Backend) Situation() string {
	at, err := findEndpoint(usualSockets())
	socket, _ := at.socket()
	return fmt.Sprint(at.host, err, filestamp.Of(socket), os.Geteuid(), b.runtime)
}

// Probe runs a whole container, of an image that has only the init.
func (b *Backend) Probe(ctx context.Context) (observe.Controls, error) {
	return container.Probe(ctx, b)
}

// Run runs one job in a fresh container.
func (b *Backend) Run(ctx context.Context, job *isolation.Job) (isolation.Result, error) {
	if job.Limits.MemoryBytes < leastMemory {
		return isolation.Result{}, fault.New(fault.Unsupported, "a container cannot start in so little memory").
			WithHint("give --memory %dMiB or more, or use --isolation linux", leastMemory>>20)
	}
	box := &sandbox{backend: b, job: job}
	defer box.release()
	if err := box.start(ctx); ctx.Err() != nil {
		return container.Cancelled(job)
	} else if err != nil {
		return isolation.Result{}, err
	}
	options := container.Options{CheckGrant: box.grants.check, LocalGrants: !box.grants.shared}
	if b.runtime != "" {
		options.Vouched = vouched(box.kept.HostConfig)
	}
	result, err := container.Run(ctx, box.attached, job, options)
	if box.healthy = !errors.Is(err, container.ErrLost); !box.healthy {
		result, err = box.explainLoss(result, err)
	}
	if memory := result.Controls[observe.Memory]; memory.Enforced && box.kept.HostConfig.MemorySwap != job.Limits.MemoryBytes {
		memory.Mechanism += ", but the engine cannot limit swap"
		result.Controls[observe.Memory] = memory
	}
	result.Upstream, _ = json.Marshal(map[string]string{"container": box.id, "imageId": box.kept.Image, "runtime": box.kept.HostConfig.Runtime})
	return result, err
}
