package oci

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/ociclient"
)

const (
	// savedList is the table of contents of Docker's own archive format.
	savedList      = "manifest.json"
	maxSavedImages = 1000
	// maxSavedConfigs bounds the work of listing, as images may share one large config.
	maxSavedConfigs = 64 << 20
)

type savedImage struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// listSaved gives each image of a `docker save` archive the manifest that the
// format lacks. It depends on content alone, so saving again gives the same digest.
func (l *layout) listSaved(ctx context.Context, saved *archive) error {
	text, err := l.read(ctx, savedList, ociclient.MaxManifestSize)
	if err != nil {
		return err
	}
	if err := fetch.CheckJSON(text, fetch.MaxElements); err != nil {
		return fmt.Errorf("%s in %s: %w", savedList, l.path, err)
	}
	var images []savedImage
	if err := json.Unmarshal(text, &images); err != nil {
		return fault.New(fault.Integrity, "%s in %s is malformed: %w", savedList, l.path, err)
	}
	if len(images) > maxSavedImages {
		return fault.New(fault.TooLarge, "%s holds %d images, and the limit is %d", l.path, len(images), maxSavedImages)
	}
	l.manifests, l.blobPaths = map[digest.Digest][]byte{}, map[digest.Digest]string{}
	maker := &manifestMaker{layout: l, saved: saved, hashed: map[int64]digest.Digest{}}
	for _, image := range images {
		manifest, err := maker.manifest(ctx, image)
		if err != nil {
			return err
		}
		d := digest.FromBytes(manifest)
		l.manifests[d] = manifest
		if len(image.RepoTags) == 0 {
			l.entries = append(l.entries, ocispec.Descriptor{Digest: d})
		}
		for _, name := range image.RepoTags {
			l.entries = append(l.entries, ocispec.Descriptor{Digest: d, Annotations: map[string]string{fullName: name}})
		}
	}
	return nil
}

type manifestMaker struct {
	*layout
	saved *archive
	// hashed holds digests by offset in the archive, as images share layers.
	hashed      map[int64]digest.Digest
	configBytes int
}

func (m *manifestMaker) manifest(ctx context.Context, image savedImage) ([]byte, error) {
	text, err := m.read(ctx, image.Config, maxConfigSize)
	if err != nil {
		return nil, err
	}
	if m.configBytes += len(text); m.configBytes > maxSavedConfigs {
		return nil, fault.New(fault.TooLarge, "the configs in %s are larger in all than the limit of %d MiB", m.path, maxSavedConfigs>>20)
	}
	c, err := parseConfig(text, len(image.Layers))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.path, err)
	}
	manifest := ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2},
		MediaType: ocispec.MediaTypeImageManifest,
		Config:    ocispec.Descriptor{MediaType: ocispec.MediaTypeImageConfig, Digest: digest.FromBytes(text), Size: int64(len(text))},
		Layers:    make([]ocispec.Descriptor, len(image.Layers)),
	}
	m.blobPaths[manifest.Config.Digest] = image.Config
	for i, name := range image.Layers {
		layer, err := m.layer(ctx, name, c.RootFS.DiffIDs[i])
		if err != nil {
			return nil, err
		}
		manifest.Layers[i], m.blobPaths[layer.Digest] = layer, name
	}
	return json.Marshal(manifest)
}

// layer describes one file. Docker writes plain layers, whose digest is their
// diff_id; crane, kaniko and Jib compress them, so those are read to find it.
func (m *manifestMaker) layer(ctx context.Context, name string, diffID digest.Digest) (ocispec.Descriptor, error) {
	body, err := m.open(ctx, name)
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	defer body.Close()
	content, _ := m.saved.member(name)
	layer := ocispec.Descriptor{MediaType: mediaTypeOf(content), Digest: diffID, Size: content.Size()}
	if layer.MediaType == ocispec.MediaTypeImageLayer {
		return layer, nil
	}
	_, offset, _ := content.Outer()
	if m.hashed[offset] == "" {
		m.hashed[offset], err = digest.FromReader(body)
	}
	layer.Digest = m.hashed[offset]
	return layer, err
}

// mediaTypeOf tells from its first bytes how a tar archive is compressed.
func mediaTypeOf(content io.ReaderAt) string {
	var magic [4]byte
	_, _ = content.ReadAt(magic[:], 0) // whoever reads the content meets any error
	switch {
	case string(magic[:2]) == "\x1f\x8b":
		return ocispec.MediaTypeImageLayerGzip
	case string(magic[:]) == "\x28\xb5\x2f\xfd":
		return ocispec.MediaTypeImageLayerZstd
	}
	return ocispec.MediaTypeImageLayer
}
