package capture

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"runtime"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/errgroup"
)

// Content is where images are kept.
type Content interface {
	Put(r io.Reader, want digest.Digest) (digest.Digest, error)
	Open(d digest.Digest) (*os.File, error)
	Has(d digest.Digest) bool
}

// LayerWatcher is a Content that is told of each layer of an image as soon as it
// is stored, while others are still being written.
type LayerWatcher interface {
	LayerStored(layer digest.Digest) error
}

// Platform is that of every image captured on this machine.
const Platform = "linux/" + runtime.GOARCH

// Store writes the layers in parallel and returns the digest of their image.
func Store(content Content, env []string, layers ...Files) (digest.Digest, error) {
	manifest := oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2},
		MediaType: oci.MediaTypeImageManifest,
		Layers:    make([]oci.Descriptor, len(layers)),
	}
	config := oci.Image{
		Platform: oci.Platform{OS: "linux", Architecture: runtime.GOARCH},
		Config:   oci.ImageConfig{Env: env},
		RootFS:   oci.RootFS{Type: "layers", DiffIDs: make([]digest.Digest, len(layers))},
	}
	var group errgroup.Group
	for i, files := range layers {
		group.Go(func() (err error) {
			manifest.Layers[i], err = StoreLayer(content, files)
			config.RootFS.DiffIDs[i] = manifest.Layers[i].Digest
			if watcher, watches := content.(LayerWatcher); watches && err == nil {
				return watcher.LayerStored(manifest.Layers[i].Digest)
			}
			return err
		})
	}
	err := group.Wait()
	if err != nil {
		return "", err
	}
	if manifest.Config, err = storeJSON(content, oci.MediaTypeImageConfig, config); err != nil {
		return "", err
	}
	image, err := storeJSON(content, manifest.MediaType, manifest)
	return image.Digest, err
}

// StoreLayer writes the files as one plain tar layer.
func StoreLayer(content Content, files Files) (oci.Descriptor, error) {
	archive := files.Tar()
	defer archive.Close()
	return put(content, oci.MediaTypeImageLayer, archive)
}

func storeJSON(content Content, mediaType string, document any) (oci.Descriptor, error) {
	text, err := json.Marshal(document)
	if err != nil {
		return oci.Descriptor{}, err
	}
	return put(content, mediaType, bytes.NewReader(text))
}

func put(content Content, mediaType string, r io.Reader) (oci.Descriptor, error) {
	const unbounded = 1 << 62
	counted := &io.LimitedReader{R: r, N: unbounded}
	d, err := content.Put(counted, "")
	return oci.Descriptor{MediaType: mediaType, Digest: d, Size: unbounded - counted.N}, err
}

// Load returns the environment of an image, if all of the image is stored.
func Load(content Content, image digest.Digest) (env []string, stored bool) {
	var manifest oci.Manifest
	var config oci.Image
	if !loadJSON(content, image, &manifest) || !loadJSON(content, manifest.Config.Digest, &config) {
		return nil, false
	}
	for _, layer := range manifest.Layers {
		if !content.Has(layer.Digest) {
			return nil, false
		}
	}
	return config.Config.Env, true
}

func loadJSON(content Content, d digest.Digest, document any) bool {
	file, err := content.Open(d)
	if err != nil {
		return false
	}
	defer file.Close()
	// A lock may name any stored content, however large.
	return json.NewDecoder(io.LimitReader(file, 1<<20)).Decode(document) == nil
}
