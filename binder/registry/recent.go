package registry

import (
	"maps"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
)

// bound is a binding with its digest.
type bound struct {
	*binder.Binding
	digest digest.Digest
}

func identified(binding *binder.Binding) (bound, error) {
	d, err := binding.Digest()
	return bound{binding, d}, err
}

// detached can be handed to a caller, whose edits must not reach a later call.
func (b bound) detached() bound {
	c, w := *b.Binding, b.Workload
	c.Evidence, c.Materials, c.Metadata = slices.Clone(c.Evidence), slices.Clone(c.Materials), maps.Clone(c.Metadata)
	c.Authority.Effects = slices.Clone(c.Authority.Effects)
	w.Layers, w.Env, w.Volumes = slices.Clone(w.Layers), slices.Clone(w.Env), slices.Clone(w.Volumes)
	w.Entrypoint, w.DefaultArgs = slices.Clone(w.Entrypoint), slices.Clone(w.DefaultArgs)
	c.Workload = w
	return bound{&c, b.digest}
}

// recentBindings spares a server from decoding, checking and digesting the same binding on every call.
type recentBindings struct {
	mu  sync.Mutex
	all map[recentKey]recentBinding
}

type recentKey struct {
	target, resolution, symbol string
	describe                   bool
}

type recentBinding struct {
	resolution
	bound
}

func (r *recentBindings) get(key recentKey) (recentBinding, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known, met := r.all[key]
	return known, met
}

func (r *recentBindings) put(key recentKey, known recentBinding) {
	const most = 128
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.all == nil || len(r.all) >= most {
		r.all = map[recentKey]recentBinding{}
	}
	r.all[key] = known
}

// forget is for when a binding is made afresh, and may name other helpers than before.
func (r *recentBindings) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.all)
}
