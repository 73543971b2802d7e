package registry

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/rootfs"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// files is a workload's content on the host.
type files struct {
	root, module string
	tree         *store.Tree
}

func (f files) close() {
	if f.tree != nil {
		_ = f.tree.Close()
	}
}

// open fails with fs.ErrNotExist if content has been collected.
func (r *Registry) open(ctx context.Context, w workload.Workload) (files, error) {
	r.store.Touch(w.Digests()...)
	if w.Kind != workload.Linux {
		if !r.store.Has(w.Module) {
			return files{}, fmt.Errorf("module %s: %w", w.Module, fs.ErrNotExist)
		}
		return files{module: r.store.Path(w.Module)}, nil
	}
	tree, err := rootfs.Build(ctx, r.store, w)
	if err != nil {
		return files{}, err
	}
	return files{root: tree.Dir, tree: tree}, nil
}

// newJob leaves the streams and Admit to its caller.
func newJob(w workload.Workload, content files, args []string, grants authority.Grants, limits authority.Limits) *isolation.Job {
	return &isolation.Job{
		Workload: w, Root: content.root, Module: content.module,
		Argv: argv(w, args), Env: environment(w, grants, limits), Mounts: grants.Mounts, Limits: limits,
	}
}

func argv(w workload.Workload, args []string) []string {
	if len(args) == 0 {
		args = w.DefaultArgs
	}
	return slices.Concat(w.Entrypoint, args)
}

func environment(w workload.Workload, grants authority.Grants, limits authority.Limits) (pairs []string) {
	env := map[string]string{}
	if w.Kind == workload.Linux {
		// Left alone, these size their thread pools by the host, and run out of processes on a large one.
		for _, name := range []string{
			"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS",
			"RAYON_NUM_THREADS", "PYTHON_CPU_COUNT", "GOMAXPROCS",
		} {
			env[name] = strconv.Itoa(int(math.Ceil(limits.CPUs)))
		}
	}
	for _, pair := range w.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	maps.Copy(env, grants.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}

// required names the limits that the caller chose, which must then be enforced.
func required(chosen authority.Limits) (names []observe.ControlName) {
	// To raise the default asks for room, not for a guarantee.
	if chosen.MemoryBytes != 0 && chosen.MemoryBytes <= (authority.Limits{}).WithDefaults().MemoryBytes {
		names = append(names, observe.Memory)
	}
	if chosen.Pids != 0 {
		names = append(names, observe.Pids)
	}
	if chosen.CPUs != 0 {
		names = append(names, observe.CPU)
	}
	return names
}
