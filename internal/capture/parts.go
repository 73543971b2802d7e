package capture

import (
	"fmt"
	"io/fs"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// Parts lists what an image's manifest names: its config and its layers.
func Parts(content Content, image digest.Digest) ([]digest.Digest, error) {
	var manifest oci.Manifest
	if !loadJSON(content, image, &manifest) {
		return nil, fmt.Errorf("image %s: %w", image, fs.ErrNotExist)
	}
	parts := []digest.Digest{manifest.Config.Digest}
	for _, layer := range manifest.Layers {
		parts = append(parts, layer.Digest)
	}
	return parts, nil
}
