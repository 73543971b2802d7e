package oci

import (
	"cmp"
	"context"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/internal/ociclient"
)

const scheme = "oci"

// Options says where registries are.
type Options struct {
	// Mirror stands in for Docker Hub, which is then never contacted. It is
	// HOST[:PORT][/PREFIX], or such a URL.
	Mirror string
	// InsecureRegistries are the HOST[:PORT]s that may use plain HTTP, besides
	// loopback.
	InsecureRegistries []string
}

// Binder is a binder.MetabolicBinder, a binder.Stamper and a binder.Attester.
type Binder struct {
	mirror     string
	registries *ociclient.Client
}

// New does no work until something is bound.
func New(options Options) *Binder {
	return &Binder{mirror: options.Mirror, registries: ociclient.New(ociclient.Options(options))}
}

// Info identifies the binder.
func (*Binder) Info() binder.Info {
	return binder.Info{ID: "cap/oci", Substrate: scheme, Scheme: scheme, PURLTypes: []string{"oci", "docker"}}
}

// Bind stores an image and describes it. It reads the registry or the file only
// for what the request does not pin or the store does not hold from there.
func (b *Binder) Bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	if req.Symbol != "" {
		return nil, fault.New(fault.Usage, "an image runs a command, and has no symbol %q", req.Symbol).
			WithHint("give the command after --")
	}
	loc, err := parseLocator(req.Locator)
	if err != nil {
		return nil, err
	}
	want, err := loc.platform(req.Platform)
	if err != nil {
		return nil, err
	}
	p := &pull{host: host, name: loc.String(), want: want, origins: loc.origins()}
	switch {
	case loc.path != "":
		files := newLocal(ctx, loc, want)
		defer files.close()
		p.source = files
	case loc.isLocal():
		p.source = noSource{fault.New(fault.NotFound, "%s names no stored image that came from a file", loc).
			WithHint("name the layout or archive itself")}
	case req.Offline:
		p.source = noSource{fault.New(fault.Offline, "%s is not in the store under that name, and the network is forbidden", loc).
			WithHint("run it once without --offline")}
	default:
		p.source = remote{b.registries.Repository(loc.ref), loc.ref.Tag}
	}
	img, err := p.resolve(ctx, loc.ref.Digest, req.Pins)
	if err == nil && !req.Describe {
		err = p.storeLayers(ctx, img.manifest.Layers)
	}
	if err != nil {
		return nil, fault.From(err)
	}
	return img.binding(loc, !req.Describe), nil
}

// Stamp covers the mirror for a tag, and the file's identity for a path.
func (b *Binder) Stamp(req binder.Request) (binder.Stamp, error) {
	loc, err := parseLocator(req.Locator)
	if err != nil {
		return binder.Stamp{}, err
	}
	switch {
	case loc.ref.Digest != "":
		return binder.Stamp{Immutable: true}, nil
	case loc.path == "":
		return binder.Stamp{Key: b.mirror}, nil
	}
	path, _ := loc.splitPath()
	// A pinned image outlives its file, so Bind decides whether one is missing.
	key := cmp.Or(filestamp.Of(path+"/"+layoutIndex), filestamp.Of(path))
	return binder.Stamp{Key: key, Immutable: key != ""}, nil
}
