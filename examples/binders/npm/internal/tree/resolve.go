package tree

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/fault"
)

const (
	maxDepth      = 16
	maxPlacements = 5 * MaxPackages
)

// Picker chooses a release. It is asked ahead of need and concurrently, so it should remember its sources.
type Picker func(context.Context, manifest.Spec) (*manifest.Manifest, error)

type resolver struct {
	ctx  context.Context
	pick Picker
	top  *Node
	// queue holds the packages whose dependencies may be unmet.
	queue []*Node
	// users lists, for each name, the packages that depend on it. Some have since been removed.
	users map[string][]*Node
	// conflicted holds the peer dependencies that no placement can meet.
	conflicted map[use]bool
	placements int
	ahead      sync.WaitGroup
}

// use is one package's need of another.
type use struct {
	from *Node
	manifest.Dependency
}

// Resolve installs all that a new tree requires. Settle then judges what could not be found.
func (n *Node) Resolve(ctx context.Context, pick Picker) error {
	ctx, cancel := context.WithCancel(ctx)
	r := &resolver{ctx: ctx, pick: pick, top: n, users: map[string][]*Node{}, conflicted: map[use]bool{}}
	defer r.ahead.Wait()
	defer cancel()
	for r.enrol(n); len(r.queue) > 0; {
		next := slices.MinFunc(r.queue, func(a, b *Node) int {
			if order := cmp.Compare(a.depth(), b.depth()); order != 0 {
				return order
			}
			return collate(a.Path(), b.Path())
		})
		r.queue = slices.DeleteFunc(r.queue, func(queued *Node) bool { return queued == next })
		if err := r.provide(next); err != nil {
			return err
		}
	}
	return nil
}

// enrol queues a newly placed package, and starts reading about what it lacks.
func (r *resolver) enrol(n *Node) {
	r.queue = append(r.queue, n)
	for _, d := range n.needs() {
		r.users[d.Name] = append(r.users[d.Name], n)
		if r.lacks(use{n, d}) {
			r.readAhead(d)
		}
	}
}

func (r *resolver) readAhead(d manifest.Dependency) {
	r.ahead.Go(func() { _, _ = r.choose(d) })
}

func (r *resolver) lacks(u use) bool {
	loaded := u.from.Loads(u.Name)
	if loaded == nil {
		return !u.Peer || !u.Optional
	}
	return !loaded.meets(u.Dependency) && !r.conflicted[u] && (loaded.failure == nil || loaded.parent != u.from)
}

func (r *resolver) provide(n *Node) error {
	needs := n.needs()
	slices.SortStableFunc(needs, func(a, b manifest.Dependency) int { return collate(a.Name, b.Name) })
	for _, d := range needs {
		if !n.within(r.top) || !r.lacks(use{n, d}) {
			continue
		}
		group := peerGroup{}
		if err := r.gather(group, n, d); err != nil {
			return err
		}
		if err := r.place(use{n, d}, group); err != nil {
			return err
		}
	}
	return nil
}

// peerGroup holds the releases that must be placed together: a dependency, its peers, and theirs.
type peerGroup map[string]*Node

// gather adds a dependency of source to a group, with its peers.
func (r *resolver) gather(group peerGroup, source *Node, d manifest.Dependency) error {
	chosen, err := r.choose(d)
	if err != nil {
		return err
	}
	// Source shares its dependencies' peers, so its own wishes count for them.
	if own, shared := source.Dependency(d.Name); shared && own != d && !chosen.meets(own) {
		if chosen, err = r.choose(own); err != nil {
			return err
		}
	}
	if group[d.Name] = chosen; len(group) > MaxPackages {
		return tooMany()
	}
	// An optional peer is not installed, but its host goes only where it could be.
	peers := slices.DeleteFunc(chosen.needs(), func(d manifest.Dependency) bool { return !d.Peer })
	for _, peer := range peers {
		r.readAhead(peer)
	}
	for _, peer := range peers {
		if group[peer.Name] == nil {
			if err := r.gather(group, source, peer); err != nil {
				return err
			}
		}
	}
	return nil
}

// choose keeps a lasting failure in the node, since it may be optional. An
// outage is an error, or the tree would depend on the weather.
func (r *resolver) choose(d manifest.Dependency) (*Node, error) {
	var release *manifest.Manifest
	spec, err := manifest.ParseSpec(d.Name, d.Spec)
	if err == nil {
		release, err = r.pick(r.ctx, spec)
	}
	if err == nil && len(release.Dependencies) > MaxPackages {
		return nil, tooMany()
	}
	if fault.Is(err, fault.NotFound) || fault.Is(err, fault.Unauthorized) || fault.Is(err, fault.Unsupported) {
		return &Node{Manifest: &manifest.Manifest{Name: d.Name}, Folder: d.Name, failure: err}, nil
	}
	return &Node{Manifest: release, Folder: d.Name}, err
}

func tooMany() error {
	return fault.New(fault.TooLarge, "the closure has over %d packages", MaxPackages).WithHint("ship it as an image")
}
