package conformance

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/workload"
)

// watchedHost is the real host, with a way to see and to disturb one bind.
type watchedHost struct {
	binder.Host
	// cancel ends the bind's context.
	cancel func()
	// before, if set, is called at each use of the store.
	before func()
	// full, if set, makes the store seem empty, and is the error of each Put.
	full error
	// cancelled is set once the bind's context has ended.
	cancelled, detached, refusedPut atomic.Bool
	helpers                         *helperRuns
}

type helperRuns struct {
	mu  sync.Mutex
	all []helperRun
}

type helperRun struct {
	workload.Workload
	stdout *recorder
}

func (h *watchedHost) use() {
	if h.before != nil {
		h.before()
	}
}

func (h *watchedHost) Put(r io.Reader, want digest.Digest) (digest.Digest, error) {
	if h.use(); h.full != nil {
		h.refusedPut.Store(true)
		return "", h.full
	}
	return h.Host.Put(r, want)
}

func (h *watchedHost) Has(d digest.Digest) bool {
	h.use()
	return h.full == nil && h.Host.Has(d)
}

func (h *watchedHost) Recall(key string) ([]byte, bool) {
	if h.use(); h.full != nil {
		return nil, false
	}
	return h.Host.Recall(key)
}

// follows notes a context that goes on after the bind's own has ended.
func (h *watchedHost) follows(ctx context.Context) {
	if h.use(); h.cancelled.Load() {
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
			h.detached.Store(ctx.Err() == nil)
		}
	}
}

func (h *watchedHost) Bind(ctx context.Context, req binder.Request) (*binder.Binding, error) {
	h.follows(ctx)
	return h.Host.Bind(ctx, req)
}

func (h *watchedHost) Unpack(ctx context.Context, layer workload.Layer) error {
	h.follows(ctx)
	return h.Host.Unpack(ctx, layer)
}

func (h *watchedHost) RunHelper(ctx context.Context, helper workload.Workload, stdin io.Reader, stdout io.Writer) error {
	h.follows(ctx)
	run := helperRun{helper, new(recorder)}
	h.helpers.mu.Lock()
	h.helpers.all = append(h.helpers.all, run)
	h.helpers.mu.Unlock()
	return h.Host.RunHelper(ctx, helper, stdin, beside{stdout, run.stdout})
}

// beside copies a stream to a watcher, whose failure does not disturb it.
type beside struct{ stream, watcher io.Writer }

func (b beside) Write(p []byte) (int, error) {
	if _, _ = b.watcher.Write(p); b.stream == nil {
		return len(p), nil
	}
	return b.stream.Write(p)
}
