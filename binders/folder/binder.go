package folder

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/abilitydir"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/workload"
)

// Options configure a Binder.
type Options struct {
	// Embedded, if set, holds the folders in place of the host. The scheme is then "starter".
	Embedded fs.FS
	// Executors has, for a type of ability, the locator that runs its folders.
	Executors map[string]string
	// Python is the binder of wheels, which installs what a Python folder requires.
	Python Wheels
	// Vet is asked about the executor, or each requirement, before every call, even
	// one whose binding is cached. It fails if the actor may not bind that locator,
	// and otherwise returns the key of its binder.Stamp.
	Vet func(binder.Request) (string, error)
}

// Wheels is what a folder needs of the binder of wheels.
type Wheels interface {
	binder.MetabolicBinder
	binder.Stamper
	binder.Attester
}

// anyWheel stands for the wheels of the configured indexes.
const anyWheel = "pypi:" + launcherModule

// Binder is a binder.MetabolicBinder, a binder.Stamper, a binder.Sourcer and a binder.Attester.
type Binder struct{ options Options }

// New makes a Binder.
func New(options Options) *Binder { return &Binder{options} }

// Info identifies the binder.
func (b *Binder) Info() binder.Info {
	if b.options.Embedded != nil {
		return binder.Info{ID: "cap/starter", Substrate: "folder", Scheme: "starter"}
	}
	return binder.Info{ID: "cap/folder", Substrate: "folder", Scheme: "folder"}
}

func (b *Binder) folder(req binder.Request) abilitydir.Folder {
	_, name, _ := strings.Cut(req.Locator, ":")
	if b.options.Embedded == nil {
		name = home.Locate(name)
	}
	return abilitydir.Folder{Embedded: b.options.Embedded, Path: name}
}

// Source is the host's folder, or the built-in index under the ability's id.
func (b *Binder) Source(req binder.Request) (workload.Origin, error) {
	origin := workload.Origin{Kind: workload.FromFile, Name: b.folder(req).Path}
	if b.options.Embedded != nil {
		origin.Kind = workload.FromIndex
	}
	return origin, nil
}

// ability is a folder as it was read.
type ability struct {
	*abilitydir.Manifest
	layer  []byte
	digest digest.Digest
	// executor is empty for Python.
	executor string
}

func (b *Binder) readManifest(req binder.Request) (a ability, err error) {
	if req.Symbol != "" {
		return a, fault.New(fault.Usage, "a folder has no symbols").WithHint("its %s says what runs", abilitydir.ManifestName)
	}
	folder := b.folder(req)
	if a.Manifest, err = folder.Manifest(); err != nil {
		return a, err
	}
	switch {
	case a.Run.Locator != "":
		return a, fault.New(fault.Unsupported, "%s runs %s, and not its own files", a.ID(), binder.Redact(a.Run.Locator)).
			WithHint("index it with `cap index add %s`, and run it by its id", folder.Path)
	case a.Run.Module == "":
		a.executor = abilitydir.Anchor(cmp.Or(a.Run.Executor, b.options.Executors[a.Type]), folder.Path)
		err = a.checkExecutor()
	}
	return a, err
}

func (b *Binder) read(req binder.Request) (a ability, err error) {
	if a, err = b.readManifest(req); err == nil {
		a.layer, err = b.folder(req).Layer()
		a.digest = digest.FromBytes(a.layer)
	}
	return a, err
}

func (a ability) checkExecutor() error {
	if scheme, _, _ := strings.Cut(a.executor, ":"); scheme != "" && scheme != "folder" && scheme != "starter" {
		return nil
	}
	return fault.New(fault.Unsupported, "%s has no image or script to run it", a.ID()).WithHint(
		`give run.module or run.executor in its %s, or set executor = ["%s=LOCATOR"] in config.toml`, abilitydir.ManifestName, a.Type)
}

// Stamp covers every file of the folder, and whatever decides its executor.
func (b *Binder) Stamp(req binder.Request) (stamp binder.Stamp, err error) {
	a, err := b.read(req)
	if err != nil {
		return stamp, err
	}
	stamp.Key = a.digest.String() + " " + a.executor
	needs := []string{a.executor}
	if a.executor == "" {
		needs = nil
		for _, requirement := range a.Run.Requires {
			needs = append(needs, "pypi:"+abilitydir.ProjectOf(requirement))
		}
	}
	if len(needs) == 0 {
		interpreter, err := b.options.Python.Stamp(binder.Request{Locator: anyWheel, Runtime: req.Runtime})
		return binder.Stamp{Key: stamp.Key + interpreter.Key}, err
	}
	for _, req.Locator = range needs {
		key, err := b.options.Vet(req)
		if err != nil {
			return stamp, err
		}
		stamp.Key += " " + key
	}
	return stamp, nil
}

// Bind stores the folder as one layer, and binds what runs it.
func (b *Binder) Bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	a, err := b.read(req)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(req.Pins, func(pin workload.Material) bool { return pin.Role == workload.Artifact && pin.Digest != a.digest }) {
		return nil, fault.New(fault.NotLocked, "the folder of %s has changed since it was pinned", a.ID()).
			WithHint("if the change is expected, pin it with `cap lock --refresh`")
	}
	if err := store(host, a.layer, a.digest); err != nil {
		return nil, err
	}
	var binding *binder.Binding
	if a.executor == "" {
		binding, err = b.bindPython(ctx, req, host, a.Run)
	} else {
		binding, err = bindExecutor(ctx, req, host, a)
	}
	if err != nil {
		return nil, err
	}
	run := binding.Workload
	run.Layers = append(slices.Clone(run.Layers), workload.Layer{Digest: a.digest, Format: workload.Tar})
	run.WorkDir = abilitydir.GuestPath
	own := workload.Material{Role: workload.Artifact, PURL: "pkg:generic/" + a.ID() + "@" + a.Version, Digest: a.digest}
	return &binder.Binding{
		ImmutableArtifact: fmt.Sprintf("%s:%s@%s", b.Info().Scheme, a.ID(), a.digest),
		Authority:         authority.Unknown("the folder's code can do whatever its sandbox allows"),
		Evidence:          append([]string{fmt.Sprintf("folder: its files are stored as %s, and lie read-only at %s", a.digest, run.WorkDir)}, binding.Evidence...),
		Materials:         append([]workload.Material{own}, binding.Materials...),
		Workload:          run,
		Metadata:          map[string]any{"name": a.ID(), "version": a.Version, "summary": a.Description},
	}, nil
}

func store(host binder.Host, content []byte, d digest.Digest) (err error) {
	if !host.Has(d) {
		_, err = host.Put(bytes.NewReader(content), d)
	}
	return err
}

// withoutArtifact copies materials, but for the one that is the artifact.
func withoutArtifact(materials []workload.Material) []workload.Material {
	return slices.DeleteFunc(slices.Clone(materials), func(m workload.Material) bool { return m.Role == workload.Artifact })
}
