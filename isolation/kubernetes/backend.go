package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/ociclient"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/container"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/kubernetes/internal/cluster"
	"github.com/capbroker/capbroker/observe"
)

// Options says where pods run.
type Options struct {
	// Home is the broker's. Its store remembers the digests of images.
	Home string
	// Registry is the HOST[:PORT]/REPOSITORY that content is pushed to and that nodes
	// pull from. Without it, no cluster is ever contacted.
	Registry string
	// InsecureRegistries may be reached over plain HTTP, as loopback ones may.
	InsecureRegistries []string
	// Context and Namespace default to the kubeconfig's, or within a pod to its own.
	Context, Namespace string
	// RuntimeClass, if set, is that of every pod.
	RuntimeClass string
}

// Backend runs Linux workloads on a cluster.
type Backend struct {
	options  Options
	memos    *store.Store
	registry *ociclient.Client
	client   atomic.Pointer[cluster.Client]
	// pushes has a channel for each image that is being pushed, closed when that ends.
	pushes sync.Map

	// tidying is work that no result waits for: deletions and sweeps.
	tidying sync.WaitGroup
	swept   atomic.Pointer[time.Time]
}

// New returns the backend. It reads and contacts nothing until it is used.
func New(options Options) *Backend {
	return &Backend{
		options: options, memos: home.Store(options.Home),
		registry: ociclient.New(ociclient.Options{InsecureRegistries: options.InsecureRegistries}),
	}
}

// Close waits until the pods of finished calls are deleted.
func (b *Backend) Close() error {
	b.tidying.Wait()
	return nil
}

// Probe pushes an image of only the init, and runs a pod of it up to executing a command.
func (b *Backend) Probe(ctx context.Context) (observe.Controls, error) {
	return container.Probe(ctx, b)
}

// Situation changes with the options and the choice of kubeconfig.
func (b *Backend) Situation() string { return fmt.Sprint(b.options, os.Getenv("KUBECONFIG")) }

// Run runs one job in a new pod.
func (b *Backend) Run(ctx context.Context, job *isolation.Job) (isolation.Result, error) {
	result, err := b.runPod(ctx, job)
	// A standby's pod may be taken away while it waits. Nothing has run then, so another will do.
	if errors.Is(err, container.ErrLost) && errors.Is(err, isolation.ErrNotStarted) {
		admitted := *job
		started := false
		admitted.Lost, admitted.Admit = nil, func() error { started = true; return nil }
		if result, err = b.runPod(ctx, &admitted); err != nil && !started {
			err = isolation.NotStarted(err)
		}
	}
	return result, err
}

func (b *Backend) runPod(ctx context.Context, job *isolation.Job) (isolation.Result, error) {
	call, err := b.prepare(ctx, job)
	if err != nil && ctx.Err() != nil {
		return container.Cancelled(job)
	}
	if err != nil {
		return isolation.Result{}, err
	}
	b.sweep(call.client)
	defer b.tidying.Go(call.delete)
	result, err := call.run(ctx)
	result.Upstream = call.upstream()
	return result, err
}

// prepare does all that comes before there is a pod.
func (b *Backend) prepare(ctx context.Context, job *isolation.Job) (*call, error) {
	repository, err := parseRepository(b.options.Registry)
	if err != nil {
		return nil, err
	}
	if len(job.Mounts) > 0 {
		return nil, fault.New(fault.Unsupported, "a pod cannot be granted the mount %s: it runs on another machine", job.Mounts[0].Host).
			WithHint("pass the data on stdin, or use --isolation linux or docker")
	}
	layout, err := guest.NewLayout(job)
	if err != nil {
		return nil, err
	}
	client, err := b.connect()
	if err != nil {
		return nil, err
	}
	image, err := b.push(ctx, repository, job)
	if err != nil {
		return nil, err
	}
	c := &call{client: client, job: job, image: image, runtimeClass: b.options.RuntimeClass}
	c.startWithin = min(max(job.Limits.Timeout(), shortestStart), longestStart)
	c.asked = c.manifest(container.Scratch(layout))
	return c, nil
}

// connect remembers only a success, so that a server notices a mended kubeconfig.
func (b *Backend) connect() (*cluster.Client, error) {
	if client := b.client.Load(); client != nil {
		return client, nil
	}
	client, err := cluster.Open(b.options.Context, b.options.Namespace)
	b.client.Store(client)
	return client, err
}
