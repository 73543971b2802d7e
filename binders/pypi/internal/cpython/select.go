package cpython

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/capture"
	"github.com/capbroker/capbroker/internal/capture/installed"
	"github.com/capbroker/capbroker/workload"
)

const (
	defaultImage = "oci:python:3.13-slim"
	// capturedPURL, with a version, names a host's Python. No server has it.
	capturedPURL = "pkg:generic/cpython@"
)

// Stamp changes when the host's Python does. It starts no process. python is
// the configured interpreter, or empty for python3 on PATH.
func Stamp(python string) (string, error) { return installed.Stamp(python) }

// Select gives the first of these that there is: the image req.Runtime, the
// runtime in req.Pins, the host's Python, and the default image. A pinned
// capture that is not stored counts as absent.
func Select(ctx context.Context, host binder.Host, req binder.Request, python string) (*Runtime, error) {
	pins := map[workload.Role]workload.Material{}
	for _, material := range req.Pins {
		pins[material.Role] = material
	}
	pin := pins[workload.Runtime]
	pinnedCapture := strings.HasPrefix(pin.PURL, capturedPURL)
	if pinnedCapture {
		req.Pins = nil // they say nothing about any image
	}
	switch {
	case req.Runtime != "":
		return fromImage(ctx, host, req, req.Runtime)
	case pinnedCapture:
		if env, stored := capture.Load(host, pin.Digest); stored {
			return fromCapture(ctx, host, pin.Digest, env)
		}
	case pin.PURL != "":
		return fromImage(ctx, host, req, cmp.Or(pins[workload.Source].PURL, pin.PURL))
	}
	if req.Platform != "" && !strings.HasPrefix(req.Platform+"/", capture.Platform+"/") {
		return fromImage(ctx, host, req, defaultImage)
	}
	return fromHost(ctx, host, req, python)
}

func fromHost(ctx context.Context, host binder.Host, req binder.Request, python string) (*Runtime, error) {
	stamp, err := Stamp(python)
	if err != nil {
		return nil, err
	}
	key := "cpython capture 1\n" + stamp
	known, _ := host.Recall(key)
	image := digest.Digest(known)
	if env, stored := capture.Load(host, image); stored {
		return fromCapture(ctx, host, image, env)
	}

	found, unusable := installed.Find(ctx, python)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case unusable != nil && python != "":
		return nil, fault.New(fault.Unsupported, "the configured Python cannot be used: %w", unusable).
			WithHint("configure another interpreter, or pass --runtime %s", defaultImage)
	case unusable != nil:
		runtime, err := fromImage(ctx, host, req, defaultImage)
		if err != nil {
			failure := fault.From(err)
			failure.Message = unusable.Error() + ", and " + defaultImage + " cannot stand in: " + failure.Message
			return nil, failure
		}
		return runtime, nil
	}
	if image, err = found.Capture(ctx, unpacking{host, ctx}); err != nil {
		failure := fault.From(fmt.Errorf("capture the host's Python: %w", err))
		failure.Hint = cmp.Or(failure.Hint, "to use an image instead, pass --runtime "+defaultImage)
		return nil, failure
	}
	if err := host.Remember(key, []byte(image)); err != nil {
		return nil, err
	}
	env, _ := capture.Load(host, image)
	return fromCapture(ctx, host, image, env)
}

// unpacking unpacks the small layers of a capture while the large one is hashed and synced.
type unpacking struct {
	binder.Host
	ctx context.Context
}

func (u unpacking) LayerStored(layer digest.Digest) error { return u.Unpack(u.ctx, tarLayer(layer)) }

func fromCapture(ctx context.Context, host binder.Host, image digest.Digest, env []string) (*Runtime, error) {
	runtime, err := load(ctx, host, workload.Workload{Platform: capture.Platform, Image: image, Env: env})
	if err != nil {
		return nil, err
	}
	purl := capturedPURL + runtime.Version
	runtime.Materials = []workload.Material{{Role: workload.Runtime, PURL: purl, Digest: image}}
	runtime.Evidence = []string{runtime.describe() + ", captured from a host without its site-packages as " + image.String()}
	return runtime, nil
}

func fromImage(ctx context.Context, host binder.Host, req binder.Request, locator string) (*Runtime, error) {
	binding, err := host.Bind(ctx, binder.Request{
		Locator:  locator,
		Platform: req.Platform,
		Offline:  req.Offline,
		Pins:     recast(req.Pins, workload.Runtime, workload.Artifact),
	})
	if err != nil {
		return nil, err
	}
	if binding.Workload.Kind != workload.Linux || len(binding.Workload.Layers) > 0 {
		return nil, fault.New(fault.Usage, "the runtime %s is not a container image", binding.Locator).
			WithHint("name an image that holds Python, as with --runtime %s", defaultImage)
	}
	runtime, err := load(ctx, host, binding.Workload)
	if err != nil {
		return nil, err
	}
	runtime.Materials = recast(binding.Materials, workload.Artifact, workload.Runtime)
	runtime.Evidence = []string{runtime.describe() + ", from " + binding.ImmutableArtifact}
	return runtime, nil
}

// recast picks out an image and the index that led to it, and gives the image
// another role: it is the artifact of its own binding, and the runtime of a wheel's.
func recast(materials []workload.Material, from, to workload.Role) []workload.Material {
	var picked []workload.Material
	for _, material := range materials {
		switch material.Role {
		case from:
			material.Role = to
			picked = append(picked, material)
		case workload.Source:
			picked = append(picked, material)
		}
	}
	return picked
}
