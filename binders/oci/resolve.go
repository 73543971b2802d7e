package oci

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/ociclient"
	"github.com/capbroker/capbroker/internal/origins"
	"github.com/capbroker/capbroker/workload"
)

// maxDocuments bounds the manifests and indexes read in search of one image.
const maxDocuments = 32

// pull is one image on its way into the store.
type pull struct {
	host   binder.Host
	source source
	// name is the image as errors call it.
	name string
	want platform
	// origins are the names under which what source supplies is recorded, its own first.
	origins []string

	// pin is the manifest that an earlier binding chose, if any.
	pin       digest.Digest
	documents int
	// available are the platforms that the indexes and configs so far declare.
	available []string
}

// image is a manifest for the wanted platform.
type image struct {
	digest   digest.Digest
	manifest *document
	config   *config
	// index is the document that the locator named, if that was not the manifest.
	index     digest.Digest
	available []string
}

// resolve finds the image, starting from the locator's digest, or else from
// the pins, or else from wherever the locator points now.
func (p *pull) resolve(ctx context.Context, root digest.Digest, pins []workload.Material) (*image, error) {
	var pinnedIndex digest.Digest
	for _, pin := range pins {
		if err := ociclient.CheckDigest(pin.Digest, fault.Usage); err != nil {
			return nil, fmt.Errorf("a pin of %s: %w", p.name, err)
		}
		if pin.Role == workload.Source {
			pinnedIndex = pin.Digest
		} else {
			p.pin = pin.Digest
		}
	}
	root, doc, err := p.document(ctx, cmp.Or(root, pinnedIndex, p.pin))
	if err != nil {
		return nil, err
	}
	img, err := p.search(ctx, root, doc)
	slices.Sort(p.available)
	available := slices.Compact(p.available)
	switch {
	case err != nil:
		return nil, err
	case img == nil && len(available) == 0:
		return nil, fault.New(fault.Unsupported, "%s is an index that lists no container image", p.name)
	case img == nil:
		return nil, p.want.wrongPlatform(p.name, available)
	case p.pin != "" && img.digest != p.pin:
		return nil, fault.New(fault.NotLocked, "%s is pinned to %s, but for %s it is %s", p.name, p.pin, p.want, img.digest).
			WithHint("lock it again for this platform")
	}
	if img.available = available; img.digest != root {
		img.index = root
	}
	return img, nil
}

// search returns the first image under doc for the wanted platform, or nil.
func (p *pull) search(ctx context.Context, d digest.Digest, doc *document) (*image, error) {
	if !doc.isIndex() {
		return p.image(ctx, d, doc)
	}
	entries := doc.images()
	p.available = append(p.available, platformsOf(entries)...)
	for _, entry := range p.candidates(entries) {
		if err := checkDescriptor(entry); err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		_, child, err := p.document(ctx, entry.Digest)
		if err != nil {
			return nil, err
		}
		if child.size != entry.Size {
			return nil, fault.New(fault.Integrity, "%s: %s does not have the %d bytes that its index states", p.name, entry.Digest, entry.Size)
		}
		// An entry that declares nothing may turn out to be a signature.
		if entry.Platform == nil && !child.isIndex() && !isImageConfig(child.Config.MediaType) {
			continue
		}
		if img, err := p.search(ctx, entry.Digest, child); img != nil || err != nil {
			return img, err
		}
	}
	return nil, nil
}

// candidates orders the entries worth reading. The platform is optional in an
// index, so entries without one come last.
func (p *pull) candidates(entries []ocispec.Descriptor) []ocispec.Descriptor {
	candidates := p.want.choose(entries)
	for _, entry := range entries {
		switch {
		case entry.Digest == p.pin && entry.Platform != nil && p.want.sameMachine(normalize(*entry.Platform)):
			return []ocispec.Descriptor{entry}
		case entry.Platform == nil:
			candidates = append(candidates, entry)
		}
	}
	return candidates
}

// image reads a manifest's config, and returns nil if it is for another machine.
// The config decides, whatever an index claimed.
func (p *pull) image(ctx context.Context, d digest.Digest, manifest *document) (*image, error) {
	if err := cmp.Or(manifest.checkImage(), checkDescriptor(manifest.Config)); err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	if manifest.Config.Size > maxConfigSize {
		return nil, fault.New(fault.TooLarge, "the config of %s is larger than the limit of %d MiB", p.name, maxConfigSize>>20)
	}
	if !p.supplied(manifest.Config.Digest) {
		body, err := p.source.Blob(ctx, manifest.Config)
		if err != nil {
			return nil, err
		}
		if err := p.put(body, manifest.Config.Digest); err != nil {
			return nil, err
		}
	}
	origins.Record(p.host, manifest.Config.Digest, p.origins...)
	text, err := p.stored(manifest.Config.Digest, maxConfigSize)
	if err != nil {
		return nil, err
	}
	c, err := parseConfig(text, len(manifest.Layers))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	built := normalize(c.Platform)
	if !p.want.sameMachine(built) {
		claimed := p.want.String()
		p.available = append(slices.DeleteFunc(p.available, func(a string) bool { return a == claimed }), built.String())
		return nil, nil
	}
	if len(p.available) == 0 {
		p.available = []string{built.String()}
	}
	return &image{digest: d, manifest: manifest, config: c}, nil
}

// supplied reports whether d is stored, and came from this source. Only layers
// are shared between sources, as no binding or receipt shows their digests.
func (p *pull) supplied(d digest.Digest) bool { return origins.Has(p.host, d, p.origins[0]) }

// document reads the manifest or index d, from the store if it was supplied. With
// no d, it reads the one that the locator names now.
func (p *pull) document(ctx context.Context, d digest.Digest) (digest.Digest, *document, error) {
	if p.documents++; p.documents > maxDocuments {
		return "", nil, fault.New(fault.TooLarge, "%s has no image for %s among its first %d manifests and indexes", p.name, p.want, maxDocuments)
	}
	if d == "" || !p.supplied(d) {
		text, want, err := p.source.manifest(ctx, d)
		if err != nil {
			return "", nil, err
		}
		if d = want; !p.supplied(d) {
			if err := p.put(io.NopCloser(bytes.NewReader(text)), d); err != nil {
				return "", nil, err
			}
		}
	}
	origins.Record(p.host, d, p.origins...)
	text, err := p.stored(d, ociclient.MaxManifestSize)
	if err != nil {
		return "", nil, err
	}
	doc, err := parseDocument(text)
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", p.name, err)
	}
	return d, doc, nil
}

func (p *pull) stored(d digest.Digest, limit int64) ([]byte, error) {
	file, err := p.host.Open(d)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(fetch.Limit(file, limit, d.String()))
}

// put stores body as d, and closes it.
func (p *pull) put(body io.ReadCloser, d digest.Digest) error {
	defer body.Close()
	if _, err := p.host.Put(body, d); err != nil {
		return fmt.Errorf("%s: %w", p.name, err)
	}
	return nil
}
