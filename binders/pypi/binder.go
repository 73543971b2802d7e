package pypi

import (
	"context"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython"
	"github.com/capbroker/capbroker/binders/pypi/internal/mine"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/workload"
)

// Options configure a Binder. The zero value uses what pip and the shell would.
type Options struct {
	// Indexes are the URLs of simple indexes, to search in order. If there are
	// none, pip's variables and files give them, or else the public index is used.
	Indexes []string
	// Python is the host's interpreter to capture. The default is python3 on PATH.
	Python string
}

// Binder is a binder.MetabolicBinder, a binder.Stamper, a binder.Miner and a binder.Attester.
type Binder struct {
	options   Options
	clients   clients
	sightings sightings
}

// New makes a Binder. It reads no setting and no file until it is used.
func New(options Options) *Binder { return &Binder{options: options} }

// Info identifies the binder.
func (*Binder) Info() binder.Info {
	return binder.Info{ID: "cap/pypi", Substrate: "pypi", Scheme: "pypi", PURLTypes: []string{"pypi"}}
}

// Bind resolves a locator to wheels and an interpreter, and stores them.
func (b *Binder) Bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	j, err := b.newJob(ctx, req, host)
	if err != nil {
		return nil, fault.From(err)
	}
	defer j.stopExcept(nil)
	binding, err := j.bind(ctx, b.options.Python)
	if err != nil {
		return nil, fault.From(err)
	}
	return binding, nil
}

// Stamp covers the indexes, the host's Python and a local wheel.
func (b *Binder) Stamp(req binder.Request) (binder.Stamp, error) {
	loc, err := parseLocator(req.Locator)
	if err != nil {
		return binder.Stamp{}, err
	}
	settings, err := b.settings()
	if err != nil {
		return binder.Stamp{}, err
	}
	stamp := binder.Stamp{Key: indexesKey(settings)}
	if loc.path != "" { // Bind judges a missing file, as it may be pinned
		stamp.Key += filestamp.Of(loc.path)
	}
	if req.Runtime != "" {
		return stamp, nil
	}
	python, err := cpython.Stamp(b.options.Python)
	stamp.Key += " " + python
	stamp.Immutable = req.NoDeps && req.Platform == "" && (loc.digest != "" || loc.path != "")
	return stamp, err
}

// Mine lists the functions, classes and scripts of a binding's artifact.
func (b *Binder) Mine(ctx context.Context, binding *binder.Binding, host binder.Host) ([]binder.Candidate, error) {
	pinned := binder.Request{Pins: binding.Materials, Platform: binding.Workload.Platform}
	runtime, err := cpython.Select(ctx, host, pinned, b.options.Python)
	if err != nil {
		return nil, err
	}
	artifact, closure := storedWheels(host, binding.Materials)
	return mine.Candidates(ctx, host, runtime, artifact, closure)
}

// storedWheels leaves out the large dependencies that describing does not fetch.
func storedWheels(host binder.Host, materials []workload.Material) (artifact digest.Digest, closure []digest.Digest) {
	for _, material := range materials {
		switch {
		case material.Role == workload.Artifact:
			artifact = material.Digest
		case material.Role == workload.Dependency && host.Has(material.Digest):
			closure = append(closure, material.Digest)
		}
	}
	return artifact, closure
}
