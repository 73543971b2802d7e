package wasm

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/internal/ociclient"
	"github.com/capbroker/capbroker/internal/wasmfile"
	"github.com/capbroker/capbroker/workload"
)

const scheme = "wasm"

// Options says where registries are.
type Options struct {
	// Mirror stands in for Docker Hub: HOST[:PORT][/PREFIX], or such a URL.
	Mirror string
	// InsecureRegistries are the HOST[:PORT]s, besides loopback, that may use plain HTTP.
	InsecureRegistries []string
}

// Binder is a binder.MetabolicBinder, a binder.Stamper, a binder.Miner and a binder.Attester.
type Binder struct {
	mirror     string
	registries *ociclient.Client
	web        func() (*http.Client, error)
}

// New does no work until something is bound.
func New(options Options) *Binder {
	return &Binder{
		mirror:     options.Mirror,
		registries: ociclient.New(ociclient.Options(options)),
		web:        sync.OnceValues(func() (*http.Client, error) { return fetch.NewClient(fetch.Options{}) }),
	}
}

// Info identifies the binder.
func (*Binder) Info() binder.Info {
	return binder.Info{ID: "cap/wasm", Substrate: scheme, Scheme: scheme}
}

// Bind stores a module and describes it.
func (b *Binder) Bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	binding, err := b.bind(ctx, req, host)
	if err != nil {
		return nil, fault.From(err)
	}
	return binding, nil
}

func (b *Binder) bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	loc, err := parseLocator(req.Locator)
	if err != nil {
		return nil, err
	}
	found, err := (&pull{Binder: b, host: host, loc: loc, offline: req.Offline}).resolve(ctx, req.Pins)
	if err != nil {
		return nil, err
	}
	module, err := readStored(host, found.module)
	if err != nil {
		return nil, err
	}
	effects, err := module.Authority()
	if err != nil {
		return nil, err
	}
	convention, err := conventionOf(module, req)
	if err != nil {
		return nil, err
	}
	binding := &binder.Binding{
		ImmutableArtifact: fmt.Sprintf("%s:%s@%s", scheme, loc.name(), found.module),
		Authority:         effects,
		Evidence: []string{
			fmt.Sprintf("the module's bytes hash to %s", found.module),
			fmt.Sprintf("its imports (%d) are all calls of %s", len(module.Imports), wasmfile.WASI),
		},
		Materials: []workload.Material{{Role: workload.Artifact, PURL: loc.purl(found.module), Digest: found.module}},
		Workload: workload.Workload{
			Kind: workload.WASI, Convention: convention, Module: found.module,
			Entrypoint: []string{loc.program()}, Symbol: req.Symbol,
		},
		Metadata: metadata(module, found.module),
	}
	for _, manifest := range found.manifests {
		binding.Materials = append(binding.Materials, workload.Material{Role: workload.Source, PURL: loc.purl(manifest), Digest: manifest})
		binding.Evidence = append(binding.Evidence, fmt.Sprintf("manifest %s matches its digest and leads to the module", manifest))
	}
	return binding, nil
}

func readStored(content binder.Content, d digest.Digest) (*wasmfile.Module, error) {
	file, err := content.Open(d)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return wasmfile.Read(file)
}

func metadata(module *wasmfile.Module, d digest.Digest) map[string]any {
	kind := "reactor"
	if _, isCommand := module.Export(wasmfile.Start); isCommand {
		kind = "command"
	}
	imports := make([]string, len(module.Imports))
	for i, entry := range module.Imports {
		imports[i] = entry.Name
	}
	return map[string]any{"digest": d.String(), "kind": kind, "imports": imports, "exports": summarize(module.Exports)}
}

// Stamp covers a file's identity, and the mirror for a tag.
func (b *Binder) Stamp(req binder.Request) (binder.Stamp, error) {
	loc, err := parseLocator(req.Locator)
	switch {
	case err != nil:
		return binder.Stamp{}, err
	case loc.pin != "":
		return binder.Stamp{Immutable: true}, nil
	case loc.path == "":
		return binder.Stamp{Key: b.mirror}, nil
	}
	// A locked module outlives its file, so a missing one is for Bind to judge.
	key := filestamp.Of(loc.path)
	return binder.Stamp{Key: key, Immutable: key != ""}, nil
}
