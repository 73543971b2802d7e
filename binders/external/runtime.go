package external

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/capture"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/workload"
)

// hostRuntime starts the locator of a runtime that was captured from this machine.
const hostRuntime = policy.BinaryScheme + ":"

func (b *Binder) captured(locator string) bool {
	return b.registration.RuntimeImage != "" && locator == b.registration.Runtime
}

// bindRuntime binds only what the caller or the operator named. A locator of the
// binder's choosing would reach hosts, files and logins that it was not granted.
func (s *session) bindRuntime(ctx context.Context, locator string) (binding *binder.Binding, err error) {
	switch {
	case s.req.Runtime == "":
		return nil, fault.New(fault.Usage, "the binder %s needs a runtime, and has none", s.Info().ID).
			WithHint("add it again with --runtime PROGRAM or --runtime oci:IMAGE")
	case locator != s.req.Runtime:
		return nil, fault.New(fault.Usage, "the binder %s may bind only the runtime %s, and not %.200q", s.Info().ID, binder.Redact(s.req.Runtime), binder.Redact(locator))
	case s.captured(locator):
		binding, err = s.capturedRuntime()
	default:
		binding, err = s.host.Bind(ctx, binder.Request{Locator: locator, Platform: s.req.Platform, Pins: imagePins(s.req.Pins)})
	}
	if err != nil {
		return nil, err
	}
	if binding.Workload.Image == "" || len(binding.Workload.Layers) > 0 {
		return nil, fault.New(fault.Usage, "the runtime %s is not an image", binding.Locator).WithHint("name one, as with --runtime oci:IMAGE")
	}
	s.image, s.runtime = binding.Workload.Image, recast(binding.Materials, workload.Artifact, workload.Runtime)
	return binding, nil
}

func recast(materials []workload.Material, from, to workload.Role) []workload.Material {
	materials = slices.Clone(materials)
	for i := range materials {
		if materials[i].Role == from {
			materials[i].Role = to
		}
	}
	return materials
}

// imagePins picks a pulled runtime, and the index that led to it, from a binding's pins.
func imagePins(pins []workload.Material) []workload.Material {
	return slices.DeleteFunc(recast(pins, workload.Runtime, workload.Artifact), func(pin workload.Material) bool {
		return !strings.HasPrefix(pin.PURL, "pkg:oci/") && !strings.HasPrefix(pin.PURL, "pkg:docker/")
	})
}

func (s *session) capturedRuntime() (*binder.Binding, error) {
	locator, image := s.registration.Runtime, s.registration.RuntimeImage
	if s.req.Platform != "" && !strings.HasPrefix(s.req.Platform+"/", capture.Platform+"/") {
		return nil, fault.New(fault.Unsupported, "the runtime %s is for %s, not %s", locator, capture.Platform, s.req.Platform).
			WithHint("name an image with --runtime oci:IMAGE")
	}
	if err := s.restore(s.host, workload.Workload{Image: image}); err != nil {
		return nil, err
	}
	env, _ := capture.Load(s.host, image)
	name := strings.TrimPrefix(locator, hostRuntime)
	return &binder.Binding{
		Locator: locator, ImmutableArtifact: locator + "@" + image.String(),
		Authority: authority.Unknown("a program of the host, which nobody has analysed"),
		Evidence:  []string{fmt.Sprintf("the host's %s was captured as %s when the binder was added", name, image)},
		Materials: []workload.Material{{Role: workload.Artifact, PURL: "pkg:generic/host/" + name + "@" + image.String(), Digest: image}},
		Workload:  workload.Workload{Kind: workload.Linux, Convention: workload.Command, Platform: capture.Platform, Image: image, Env: env},
	}, nil
}

func (b *Binder) restoreProgram() error {
	return b.restore(b.options.Launcher, b.registration.Workload)
}

// restore puts back captured content that has been collected.
func (b *Binder) restore(into binder.Content, w workload.Workload) error {
	var from binder.Content = b.options.Launcher
	if b.options.Kept != nil {
		from = b.options.Kept
	}
	if err := copyContent(into, from, w); err != nil {
		return fault.New(fault.Integrity, "the captured files of the binder %s are lost or damaged: %s", b.Info().ID, err.Error()).
			WithHint("add the binder again")
	}
	return nil
}

// copyContent copies what into lacks of a captured workload.
func copyContent(into, from binder.Content, w workload.Workload) error {
	parts, err := capture.Parts(from, w.Image)
	if err != nil {
		return err
	}
	for _, d := range append(parts, w.Digests()...) {
		if err := copyBlob(into, from, d); err != nil {
			return err
		}
	}
	return nil
}

func copyBlob(into, from binder.Content, d digest.Digest) error {
	if into.Has(d) {
		return nil
	}
	file, err := from.Open(d)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = into.Put(file, d)
	return err
}
