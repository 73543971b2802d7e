package cpython

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython/bytecode"
	"github.com/capbroker/capbroker/internal/wheel"
	"github.com/capbroker/capbroker/workload"
)

// Compile gives the layers that hold the wheels' bytecode, in the wheels' order,
// and their materials. They go over the wheels. A wheel with no Python source
// has none.
func (r *Runtime) Compile(ctx context.Context, host binder.Host, wheels ...workload.Layer) ([]workload.Layer, []workload.Material, error) {
	materials := make([]workload.Material, len(wheels))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32) // each holds a file open
	for i, layer := range wheels {
		group.Go(func() (err error) {
			materials[i], err = r.bytecodeOf(ctx, host, layer.Digest)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	materials = slices.DeleteFunc(materials, func(m workload.Material) bool { return m.Digest == "" })
	var layers []workload.Layer
	for _, material := range materials {
		layers = append(layers, tarLayer(material.Digest))
	}
	return layers, materials, nil
}

func (r *Runtime) bytecodeOf(ctx context.Context, host binder.Host, archive digest.Digest) (workload.Material, error) {
	// A second caller waits, and then finds the first one's memo.
	turn, _ := r.compiling.LoadOrStore(archive, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	key := fmt.Sprint("cpython bytecode ", archive, r.image.Image, r.SitePackages(), digest.FromString(bytecode.Script))
	var material workload.Material
	memo, _ := host.Recall(key)
	if json.Unmarshal(memo, &material) == nil && (material.Digest == "" || host.Has(material.Digest)) {
		return material, nil
	}
	material, err := r.compileWheel(ctx, host, archive)
	if err != nil {
		return material, err
	}
	if memo, err = json.Marshal(material); err != nil {
		return material, err
	}
	return material, host.Remember(key, memo)
}

// compileWheel reads sources from the archive, so it need not wait for the
// wheel to be unpacked, and every sandbox has the same root.
func (r *Runtime) compileWheel(ctx context.Context, host binder.Host, archive digest.Digest) (workload.Material, error) {
	file, err := host.Open(archive)
	if err != nil {
		return workload.Material{}, err
	}
	defer file.Close()
	opened, err := wheel.Open(file)
	if err != nil {
		return workload.Material{}, err
	}
	sources, err := bytecode.Tree(opened.Site(), r.SitePackages())
	if err != nil || len(sources) == 0 {
		return workload.Material{}, err
	}
	layer, err := r.compiler.Layer(ctx, host, sources)
	if err != nil {
		return workload.Material{}, fmt.Errorf("compile %s: %w", opened.Name, err)
	}
	return support("cap-bytecode/"+wheel.Normalize(opened.Name), opened.Version, layer), nil
}
