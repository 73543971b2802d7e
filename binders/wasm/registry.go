package wasm

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/ociclient"
)

// maxManifests allows an index of indexes.
const maxManifests = 3

// manifest is an index or a manifest.
type manifest struct {
	Manifests []ocispec.Descriptor `json:"manifests"`
	Layers    []ocispec.Descriptor `json:"layers"`
}

func parseManifest(text []byte) (m manifest, err error) {
	if err := fetch.CheckJSON(text, fetch.MaxElements); err != nil {
		return m, err
	}
	if err := json.Unmarshal(text, &m); err != nil {
		return m, fault.New(fault.Integrity, "it is malformed: %w", err)
	}
	return m, nil
}

// fromRegistry follows next, or the tag if next is empty, down to the module.
func (p *pull) fromRegistry(ctx context.Context, next digest.Digest) (found resolution, err error) {
	repository := p.registries.Repository(p.loc.ref)
	for range maxManifests {
		text, err := p.document(ctx, repository, next)
		if err != nil {
			return found, err
		}
		// An immutable artifact names the module itself.
		if bytes.HasPrefix(text, []byte("\x00asm")) && next == p.loc.pin && next != "" {
			return resolution{module: next}, nil
		}
		listed, err := parseManifest(text)
		if err != nil {
			return found, fmt.Errorf("a manifest of %s: %w", p.loc.name(), err)
		}
		found.manifests = append(found.manifests, digest.FromBytes(text))
		chosen, err := listed.choose(p.loc.name())
		if err != nil {
			return found, err
		}
		if len(listed.Manifests) == 0 {
			found.module = chosen.Digest
			return found, p.layer(ctx, repository, chosen)
		}
		next = chosen.Digest
	}
	return found, fault.New(fault.TooLarge, "%s has manifests more than %d deep", p.loc.name(), maxManifests)
}

func (p *pull) document(ctx context.Context, repository *ociclient.Repository, d digest.Digest) ([]byte, error) {
	if p.supplied(d) {
		stored, err := p.host.Open(d)
		if err != nil {
			return nil, err
		}
		defer stored.Close()
		return io.ReadAll(io.LimitReader(stored, ociclient.MaxManifestSize))
	}
	if err := p.needNetwork(); err != nil {
		return nil, err
	}
	ref := p.loc.ref
	ref.Digest = d
	text, _, err := repository.Manifest(ctx, ref.Identifier())
	if err == nil {
		_, err = p.put(bytes.NewReader(text), d)
	}
	return text, err
}

func (p *pull) layer(ctx context.Context, repository *ociclient.Repository, layer ocispec.Descriptor) error {
	if p.supplied(layer.Digest) {
		return nil
	}
	if err := p.needNetwork(); err != nil {
		return err
	}
	body, err := repository.Blob(ctx, layer)
	if err == nil {
		_, err = p.download(body, layer.Size, layer.Digest)
	}
	return err
}

// choose picks the one entry that is, or leads to, a module.
func (m manifest) choose(name string) (ocispec.Descriptor, error) {
	entries, fits := m.Layers, isModuleLayer
	if len(m.Manifests) > 0 {
		entries, fits = m.Manifests, isForWASI
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(d ocispec.Descriptor) bool { return !fits(d) })
	switch len(entries) {
	case 0:
		return ocispec.Descriptor{}, fault.New(fault.Unsupported, "%s holds no application/wasm layer for wasip1", name).
			WithHint("run a container image with oci:, or push the module as a layer of type application/wasm")
	case 1:
		return entries[0], ociclient.CheckDigest(entries[0].Digest, fault.Integrity)
	}
	return ocispec.Descriptor{}, fault.New(fault.Unsupported, "%s holds %d modules, and only one can run", name, len(entries)).
		WithHint("push each under a tag of its own")
}

func isModuleLayer(layer ocispec.Descriptor) bool {
	return layer.MediaType == "application/wasm" || strings.HasSuffix(layer.MediaType, ".wasm.content.layer.v1+wasm")
}

func isForWASI(entry ocispec.Descriptor) bool {
	return entry.Platform == nil || entry.Platform.OS == "wasip1" || entry.Platform.OS == "wasi"
}
