package pypi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython"
	"github.com/capbroker/capbroker/binders/pypi/internal/resolve"
	"github.com/capbroker/capbroker/binders/pypi/internal/simple"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

// describeSize is the largest dependency that is downloaded only to be described.
const describeSize = 32 << 20

// job is one Bind.
type job struct {
	req     binder.Request
	host    binder.Host
	loc     locator
	pinned  map[string]simple.File
	shelf   *shelf
	memory  memory
	runtime *cpython.Runtime

	// guessed are the projects of which a wheel was installed early.
	guessed  map[string]bool
	installs tasks[bytecode]
}

// bytecode is the result of compiling wheels.
type bytecode struct {
	layers    []workload.Layer
	materials []workload.Material
}

func (b *Binder) newJob(ctx context.Context, req binder.Request, host binder.Host) (*job, error) {
	loc, err := parseLocator(req.Locator)
	if err != nil {
		return nil, err
	}
	pinned, err := pinnedWheels(req.Pins, loc)
	if err != nil {
		return nil, err
	}
	settings, err := b.settings()
	if err != nil {
		return nil, err
	}
	connect := func() (*simple.Client, error) {
		if req.Offline {
			return nil, fault.New(fault.Offline, "it is not stored, and the network is forbidden").WithHint(hintOffline)
		}
		return b.connect(settings)
	}
	indexes := indexesKey(settings)
	return &job{
		req: req, host: host, loc: loc, pinned: pinned, guessed: map[string]bool{},
		shelf: &shelf{
			ctx: ctx, host: host, loc: loc, client: sync.OnceValues(connect), slots: make(chan struct{}, maxDownloads),
			sighted: func(file simple.File) { b.sightings.add(indexes, file) },
		},
		memory: memory{host, indexes},
	}, nil
}

func (j *job) bind(ctx context.Context, python string) (_ *binder.Binding, err error) {
	if err := j.startFetching(); err != nil {
		return nil, err
	}
	if j.runtime, err = cpython.Select(ctx, j.host, j.req, python); err != nil {
		return nil, err
	}
	// A new runtime's library is compiled while the wheels are resolved and fetched.
	var ahead sync.WaitGroup
	ahead.Go(func() { _, _ = j.runtime.Bytecode() }) // whatever needs it gets its error
	defer ahead.Wait()
	chosen, err := j.closure(ctx)
	if err != nil {
		return nil, err
	}
	wheels, err := j.gather(ctx, chosen)
	if err != nil {
		return nil, err
	}
	entry, err := j.entryPoint(ctx, wheels)
	if err != nil {
		return nil, err
	}
	compiled, err := j.awaitInstalls(ctx, chosen)
	if err != nil {
		return nil, err
	}
	return j.describe(wheels, entry, compiled)
}

// stopExcept ends the work on every wheel but those kept, by file name.
func (j *job) stopExcept(keep map[string]bool) {
	j.installs.stopExcept(keep)
	j.shelf.downloads.stopExcept(keep)
	if keep == nil {
		j.shelf.pages.stopExcept(nil)
	}
}

// installEarly bets on the first wheel tried of each project, and on no more,
// since a search may step through hundreds.
func (j *job) installEarly(file simple.File) {
	if !j.req.Describe && !j.guessed[file.Name] {
		j.guessed[file.Name] = true
		j.install(file)
	}
}

// install fetches, unpacks and compiles a wheel. Unpacking goes first, so that the
// search for the symbol, which needs only that, runs beside the compilers.
func (j *job) install(file simple.File) *task[bytecode] {
	download := j.shelf.fetch(file)
	return j.installs.start(j.shelf.ctx, file.Filename, func(ctx context.Context) (compiled bytecode, err error) {
		w, err := download.wait(ctx)
		if err != nil {
			return compiled, err
		}
		layer := j.runtime.WheelLayer(w.digest)
		if err = j.host.Unpack(ctx, layer); err == nil {
			compiled.layers, compiled.materials, err = j.runtime.Compile(ctx, j.host, layer)
		}
		for _, layer := range compiled.layers {
			err = cmp.Or(err, j.host.Unpack(ctx, layer))
		}
		if err != nil {
			return compiled, fmt.Errorf("%s: %w", file.Filename, err)
		}
		return compiled, nil
	})
}

func (j *job) awaitInstalls(ctx context.Context, chosen []resolve.Choice) (all bytecode, err error) {
	if j.req.Describe {
		return all, nil
	}
	for _, choice := range slices.Backward(chosen) { // in the order of the wheels' layers
		compiled, err := j.install(choice.File).wait(ctx)
		if err != nil {
			return all, err
		}
		all.layers, all.materials = append(all.layers, compiled.layers...), append(all.materials, compiled.materials...)
	}
	return all, nil
}

// gather returns the chosen wheels once they have all landed.
func (j *job) gather(ctx context.Context, chosen []resolve.Choice) ([]*examined, error) {
	keep := map[string]bool{}
	for _, choice := range chosen {
		keep[choice.File.Filename] = true
	}
	j.stopExcept(keep)

	wheels := make([]*examined, len(chosen))
	group, ctx := errgroup.WithContext(ctx)
	for i, choice := range chosen {
		if !j.req.Describe {
			j.install(choice.File)
		}
		group.Go(func() (err error) {
			if wheels[i], err = j.land(ctx, choice.File); err != nil {
				return err
			}
			return agree(choice, wheels[i])
		})
	}
	return wheels, group.Wait()
}

func (j *job) land(ctx context.Context, file simple.File) (*examined, error) {
	if file.Listed() {
		j.shelf.sighted(file)
	}
	isRoot := file.Name == j.loc.Name
	if j.req.Describe && !isRoot && file.Digest != "" {
		if remote, err := j.shelf.peek(ctx, file, describeSize); remote != nil || err != nil {
			return remote, err
		}
	}
	w, err := j.shelf.fetch(file).wait(ctx)
	if err != nil {
		return nil, err
	}
	if isRoot {
		j.memory.remember(digestKey(w.digest), note{Filename: file.Filename, Digest: w.digest})
	}
	if file.Listed() {
		j.memory.remember(j.memory.projectKey(file.Name), note{file.Filename, w.digest, file.Yanked, file.Status})
	}
	return w, nil
}

// agree checks that the resolver was told the truth, since it may have read
// metadata that no hash covered.
func agree(choice resolve.Choice, w *examined) error {
	told, inside := choice.Metadata, w.Metadata
	if told.Name == inside.Name && told.Version == inside.Version && told.RequiresPython == inside.RequiresPython &&
		slices.Equal(told.RequiresDist, inside.RequiresDist) {
		return nil
	}
	return fault.New(fault.Integrity, "the index's metadata for %s differs from that in the wheel", w.Filename).
		WithHint("report this to whoever runs the index")
}
