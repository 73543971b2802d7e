package imagetest

import (
	_ "crypto/sha256" // go-digest needs the hash linked in
	"encoding/json"
	"runtime"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Blob is a layer, a config, a manifest or an index. Its descriptor is how a
// parent will name it, and may be changed to make a faulty parent.
type Blob struct {
	ocispec.Descriptor
	Bytes []byte
	// Children are what it names: a config and then layers, or manifests.
	Children []Blob

	diffID digest.Digest
}

// NewBlob describes any content.
func NewBlob(mediaType string, content []byte, children ...Blob) Blob {
	descriptor := ocispec.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
	return Blob{Descriptor: descriptor, Bytes: content, Children: children}
}

// JSON is a blob that encodes value.
func JSON(mediaType string, value any, children ...Blob) Blob {
	return NewBlob(mediaType, must(json.Marshal(value)), children...)
}

// Image is the manifest of an image for Linux on the host's CPU.
func Image(config ocispec.ImageConfig, layers ...Blob) Blob {
	return ImageFor("linux/"+runtime.GOARCH, config, layers...)
}

// ImageFor is the manifest of an image for "os/arch[/variant]".
func ImageFor(platform string, config ocispec.ImageConfig, layers ...Blob) Blob {
	image := ocispec.Image{Config: config, RootFS: ocispec.RootFS{Type: "layers", DiffIDs: []digest.Digest{}}}
	image.OS, platform, _ = strings.Cut(platform, "/")
	image.Architecture, image.Variant, _ = strings.Cut(platform, "/")
	for _, layer := range layers {
		image.RootFS.DiffIDs = append(image.RootFS.DiffIDs, layer.diffID)
	}
	manifest := Manifest(JSON(ocispec.MediaTypeImageConfig, image), layers...)
	manifest.Platform = &image.Platform
	return manifest
}

// Manifest is the manifest of any artifact.
func Manifest(config Blob, layers ...Blob) Blob {
	return JSON(ocispec.MediaTypeImageManifest, ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2},
		MediaType: ocispec.MediaTypeImageManifest,
		Config:    config.Descriptor,
		Layers:    descriptors(layers),
	}, append([]Blob{config}, layers...)...)
}

// Index lists manifests.
func Index(manifests ...Blob) Blob {
	return JSON(ocispec.MediaTypeImageIndex, ocispec.Index{
		Versioned: specs.Versioned{SchemaVersion: 2},
		MediaType: ocispec.MediaTypeImageIndex,
		Manifests: descriptors(manifests),
	}, manifests...)
}

func descriptors(blobs []Blob) []ocispec.Descriptor {
	described := make([]ocispec.Descriptor, len(blobs))
	for i, blob := range blobs {
		described[i] = blob.Descriptor
	}
	return described
}

// All lists everything beneath b, children first, and then b.
func (b Blob) All() []Blob {
	var all []Blob
	for _, child := range b.Children {
		all = append(all, child.All()...)
	}
	return append(all, b)
}
