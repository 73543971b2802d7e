package bind

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/node"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/registry"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/tree"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

// Binder binds npm packages.
type Binder struct {
	// Getenv gives npm's settings.
	Getenv func(string) string
	// attested says, by a layer's digest, whether the registry listed attestations for it.
	attested sync.Map
}

// Info identifies the binder.
func (*Binder) Info() binder.Info {
	return binder.Info{ID: "example/npm", Substrate: "npm", Scheme: "npm", PURLTypes: []string{"npm"}}
}

// session is one call of Bind.
type session struct {
	req     binder.Request
	host    binder.Host
	config  *registry.Config
	client  *registry.Client
	runtime *node.Runtime
	notes   []string
}

// Bind pins a package, all that it requires, and Node. It runs none of their code.
func (b *Binder) Bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	wanted, err := parseLocator(req.Locator)
	if err != nil {
		return nil, err
	}
	s := &session{req: req, host: host}
	if s.config, err = registry.LoadConfig(b.Getenv); err != nil {
		return nil, err
	}
	s.client = registry.New(s.config, req.Offline)
	if s.runtime, err = node.BindRuntime(ctx, req, host); err != nil {
		return nil, err
	}
	installs, err := s.installAll(ctx, wanted.Spec)
	if fault.Is(err, fault.NotLocked) {
		return nil, fault.From(err).WithHint("the lock does not fit this locator or runtime; run cap lock --refresh")
	}
	if err != nil {
		return nil, err
	}
	if artifact := installs[0]; wanted.digest != "" && wanted.digest != artifact.Layer {
		return nil, fault.New(fault.Integrity, "%s is %s, not %s", artifact.Manifest, artifact.Layer, wanted.digest).
			WithHint("give the version that the digest was taken from")
	}
	for _, i := range installs {
		if i.listing != nil {
			b.attested.Store(i.Layer, i.listing.Attested)
		}
	}
	return s.describe(installs)
}

// installAll stores the closure, and lists it with the artifact first.
func (s *session) installAll(ctx context.Context, wanted manifest.Spec) (installs []*install, err error) {
	project, unmet := tree.New(wanted), fault.NotLocked
	if len(s.req.Pins) > 0 {
		installs, err = restore(project, s.req.Pins)
	} else {
		// Tarballs can then only differ from what the registry said of them.
		unmet = fault.Integrity
		project, installs, err = s.resolve(ctx, wanted)
	}
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(registry.Parallel)
	byNode := map[*tree.Node]*install{}
	for _, i := range installs {
		byNode[i.Node] = i
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return s.fetch(ctx, i)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	artifact := project.Loads(wanted.Package)
	if s.req.NoDeps && artifact != nil {
		artifact.Manifest = alone(artifact.Manifest)
	}
	// Only a tarball tells its libc and all that it bundles.
	if err := s.settle(project, unmet); err != nil {
		return nil, err
	}
	installs = []*install{byNode[artifact]}
	for _, n := range project.Installed() {
		if n != artifact {
			installs = append(installs, byNode[n])
		}
	}
	return installs, nil
}

func alone(release *manifest.Manifest) *manifest.Manifest {
	copied := *release
	copied.Dependencies = nil
	return &copied
}

func (s *session) settle(project *tree.Node, unmet fault.Code) error {
	notes, err := project.Settle(s.runtime.Platform, unmet)
	for _, note := range notes {
		if !slices.Contains(s.notes, note) {
			s.notes = append(s.notes, note)
		}
	}
	return err
}

func (s *session) resolve(ctx context.Context, wanted manifest.Spec) (project *tree.Node, installs []*install, err error) {
	pick := func(ctx context.Context, spec manifest.Spec) (*manifest.Manifest, error) {
		release, err := s.client.Pick(ctx, spec, s.runtime.Platform)
		if err == nil && s.req.NoDeps {
			release = alone(release)
		}
		return release, err
	}
	artifact, err := pick(ctx, wanted)
	if err != nil {
		return nil, nil, err
	}
	project = tree.New(artifact.Exactly())
	if err := project.Resolve(ctx, pick); err != nil {
		return nil, nil, err
	}
	if err := s.settle(project, fault.Unsupported); err != nil {
		return nil, nil, err
	}
	for _, n := range project.Installed() {
		installs = append(installs, &install{Node: n, at: n.Path(), listing: n.Manifest})
	}
	return project, installs, nil
}

func (s *session) describe(installs []*install) (*binder.Binding, error) {
	artifact := installs[0]
	entry, err := node.Select(artifact.Contents, s.req.Symbol)
	if err != nil {
		return nil, err
	}
	var (
		materials []workload.Material
		layers    []workload.Layer
		nodes     []*tree.Node
	)
	sourced := map[string]bool{}
	for _, i := range installs {
		materials = append(materials, workload.Material{Role: workload.Dependency, PURL: purlOf(i.Manifest, i.at), Digest: i.Layer})
		if source := purlOf(i.Manifest, usualPath(i.Name)); !sourced[source] {
			sourced[source] = true
			materials = append(materials, workload.Material{Role: workload.Source, PURL: source, Digest: i.Source})
		}
		layers, nodes = append(layers, workload.Layer{Digest: i.Layer, Format: workload.Tar}), append(nodes, i.Node)
	}
	materials[0].Role = workload.Artifact

	support, err := node.Support(nodes)
	if err != nil {
		return nil, err
	}
	shim, err := s.host.Put(bytes.NewReader(support), "")
	if err != nil {
		return nil, err
	}
	return &binder.Binding{
		ImmutableArtifact: "npm:" + artifact.String() + "@" + artifact.Layer.String(),
		Authority:         authority.Unknown("JavaScript, which nobody has analysed"),
		Evidence:          s.evidence(installs),
		Materials: slices.Concat(materials, s.runtime.Materials,
			[]workload.Material{{Role: workload.Support, PURL: "pkg:generic/npm-shim", Digest: shim}}),
		Workload: s.runtime.Workload(entry, append(layers, workload.Layer{Digest: shim, Format: workload.Tar})),
		Metadata: map[string]any{
			"name": artifact.Name, "version": artifact.Version, "node": s.runtime.Node, "commands": node.Commands(artifact.Contents),
		},
	}, nil
}
