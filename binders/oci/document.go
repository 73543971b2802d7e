package oci

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/ociclient"
)

const (
	maxConfigSize = 8 << 20
	maxLayers     = 256
	// maxImageSize bounds the layers as they are stored, and a local archive.
	maxImageSize = 64 << 30

	dockerConfig = "application/vnd.docker.container.image.v1+json"
	dockerLayer  = "application/vnd.docker.image.rootfs.diff.tar"
)

// document is a manifest or an index. Its fields say which, since the media
// type that a server or a parent gives is not covered by its digest.
type document struct {
	ocispec.Manifest
	Manifests []ocispec.Descriptor `json:"manifests,omitempty"`

	size int64
}

func parseDocument(text []byte) (*document, error) {
	if err := fetch.CheckJSON(text, fetch.MaxElements); err != nil {
		return nil, err
	}
	doc := document{size: int64(len(text))}
	if err := json.Unmarshal(text, &doc); err != nil {
		return nil, fault.New(fault.Integrity, "not a manifest or an index: %w", err)
	}
	isManifest := doc.Config.Digest != "" || doc.Layers != nil
	saysIndex := doc.MediaType == ocispec.MediaTypeImageIndex || doc.MediaType == ociclient.DockerIndex
	saysManifest := doc.MediaType == ocispec.MediaTypeImageManifest || doc.MediaType == ociclient.DockerManifest
	switch {
	case doc.SchemaVersion == 1:
		return nil, fault.New(fault.Unsupported, "the manifest has Docker's retired schema 1").
			WithHint("push the image again with a current tool")
	case doc.MediaType != "" && !saysIndex && !saysManifest:
		return nil, notAnImage(doc.MediaType)
	case doc.SchemaVersion != 2:
		return nil, fault.New(fault.Integrity, "not a manifest or an index: its schemaVersion is %d", doc.SchemaVersion)
	case isManifest && (doc.Manifests != nil || saysIndex), !isManifest && saysManifest:
		// Two tools could take one digest for different images.
		return nil, fault.New(fault.Integrity, "the document could be read as a manifest or as an index")
	}
	return &doc, nil
}

func (d *document) isIndex() bool { return d.Config.Digest == "" && d.Layers == nil }

// images lists an index's entries, without attestations, signatures and media
// types that the image spec says to pass over.
func (d *document) images() []ocispec.Descriptor {
	known := []string{"", ocispec.MediaTypeImageManifest, ocispec.MediaTypeImageIndex, ociclient.DockerManifest, ociclient.DockerIndex}
	return slices.DeleteFunc(slices.Clone(d.Manifests), func(entry ocispec.Descriptor) bool {
		return !slices.Contains(known, entry.MediaType) ||
			entry.ArtifactType != "" && !isImageConfig(entry.ArtifactType) ||
			entry.Platform != nil && entry.Platform.OS == "unknown" ||
			entry.Annotations["io.containerd.manifest.subject"] != ""
	})
}

func isImageConfig(mediaType string) bool {
	return mediaType == ocispec.MediaTypeImageConfig || mediaType == dockerConfig
}

// checkImage refuses a manifest that cannot run, before anything is fetched for it.
func (d *document) checkImage() error {
	if !isImageConfig(d.Config.MediaType) {
		kinds := []string{cmp.Or(d.ArtifactType, d.Config.MediaType)}
		if len(d.Layers) > 0 {
			kinds = append(kinds, d.Layers[0].MediaType)
		}
		return notAnImage(kinds...)
	}
	if len(d.Layers) > maxLayers {
		return fault.New(fault.TooLarge, "the image has %d layers, and the limit is %d", len(d.Layers), maxLayers)
	}
	room := int64(maxImageSize)
	for _, layer := range d.Layers {
		if err := checkLayer(layer); err != nil {
			return err
		}
		if room -= layer.Size; room < 0 {
			return fault.New(fault.TooLarge, "the layers are larger than the limit of %d GiB", maxImageSize>>30)
		}
	}
	return nil
}

func checkLayer(layer ocispec.Descriptor) error {
	if err := checkDescriptor(layer); err != nil {
		return err
	}
	if strings.Contains(layer.MediaType, ".foreign.") || strings.Contains(layer.MediaType, ".nondistributable.") {
		return fault.New(fault.Unsupported, "%s is a foreign layer (%q), kept outside the registry", layer.Digest, layer.MediaType).
			WithHint("use an image whose layers are all in its repository")
	}
	archives := []string{
		ocispec.MediaTypeImageLayer, ocispec.MediaTypeImageLayerGzip, ocispec.MediaTypeImageLayerZstd,
		dockerLayer, dockerLayer + ".gzip", dockerLayer + ".zstd",
	}
	if !slices.Contains(archives, layer.MediaType) {
		return notAnImage(layer.MediaType)
	}
	return nil
}

func checkDescriptor(blob ocispec.Descriptor) error {
	if err := ociclient.CheckDigest(blob.Digest, fault.Integrity); err != nil {
		return err
	}
	if blob.Size < 0 {
		return fault.New(fault.Integrity, "%s has a negative size", blob.Digest)
	}
	return nil
}

func notAnImage(mediaTypes ...string) error {
	failure := fault.New(fault.Unsupported, "not a runnable container image: it holds %s", listed(mediaTypes))
	if strings.Contains(failure.Message, "wasm") {
		return failure.WithHint("a WebAssembly artifact takes a wasm: locator")
	}
	return failure.WithHint("name an image whose layers are plain, gzip or zstd tar archives")
}

// config is the part of an image's configuration that is used.
type config struct {
	ocispec.Platform
	// Created is text, so that a builder's odd date cannot stop a run.
	Created string              `json:"created"`
	Process ocispec.ImageConfig `json:"config"`
	RootFS  struct {
		Type    string          `json:"type"`
		DiffIDs []digest.Digest `json:"diff_ids"`
	} `json:"rootfs"`
}

func parseConfig(text []byte, layers int) (*config, error) {
	if err := fetch.CheckJSON(text, fetch.MaxElements); err != nil {
		return nil, fmt.Errorf("the image's config: %w", err)
	}
	var c config
	if err := json.Unmarshal(text, &c); err != nil {
		return nil, fault.New(fault.Integrity, "the image's config is malformed: %w", err)
	}
	if c.OS == "" || c.Architecture == "" {
		return nil, fault.New(fault.Integrity, "the image's config names no os and architecture").WithHint("build the image again")
	}
	if kind := c.RootFS.Type; kind != "" && kind != "layers" {
		return nil, fault.New(fault.Unsupported, "the image's rootfs is of the unknown type %.40q", kind).WithHint("use an image that is made of layers")
	}
	if len(c.RootFS.DiffIDs) != layers {
		return nil, fault.New(fault.Integrity, "the image has %d layers, but its config lists %d diff_ids", layers, len(c.RootFS.DiffIDs)).
			WithHint("build the image again")
	}
	return &c, nil
}

// listed quotes the first few of some names that an image supplied.
func listed(names []string) string {
	const most = 20
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
