package image

import (
	"archive/tar"
	"context"
	"encoding/json"
	"io"

	"github.com/opencontainers/image-spec/specs-go"
	v1 "github.com/opencontainers/image-spec/specs-go/v1"
)

// WriteArchive writes what an engine loads: an OCI layout that is a Docker
// archive too. The image has no tag.
func (i *Image) WriteArchive(ctx context.Context, to io.Writer) error {
	blob := func(d v1.Descriptor) string { return "blobs/sha256/" + d.Digest.Encoded() }
	config, manifest := descriptor(v1.MediaTypeImageConfig, i.Config), descriptor(v1.MediaTypeImageManifest, i.Manifest)
	archive := tar.NewWriter(to)
	var layers []string
	for n, layer := range i.Layers {
		layers = append(layers, blob(layer))
		if err := archive.WriteHeader(&tar.Header{Name: blob(layer), Mode: 0o644, Size: layer.Size}); err != nil {
			return err
		}
		if err := i.WriteLayer(ctx, n, archive); err != nil {
			return err
		}
	}
	for name, document := range map[string]any{
		blob(config):       json.RawMessage(i.Config),
		blob(manifest):     json.RawMessage(i.Manifest),
		v1.ImageLayoutFile: v1.ImageLayout{Version: v1.ImageLayoutVersion},
		v1.ImageIndexFile:  v1.Index{Versioned: specs.Versioned{SchemaVersion: 2}, Manifests: []v1.Descriptor{manifest}},
		"manifest.json":    []map[string]any{{"Config": blob(config), "Layers": layers}},
	} {
		content, err := json.Marshal(document)
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})
		}
		if err == nil {
			_, err = archive.Write(content)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
