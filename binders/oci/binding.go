package oci

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/workload"
)

// binding is the same whether the image came from a registry, a mirror or the
// store, so an approval of it holds for all three.
func (img *image) binding(loc locator, layersStored bool) *binder.Binding {
	b := &binder.Binding{
		ImmutableArtifact: scheme + ":" + loc.pinned(img.digest),
		Authority:         authority.Unknown("an image does not declare what its programs do"),
		Materials:         []workload.Material{{Role: workload.Artifact, PURL: loc.purl(img.digest), Digest: img.digest}},
		Workload:          img.workload(),
		Metadata:          img.metadata(),
	}
	if img.index != "" {
		b.Materials = append(b.Materials, workload.Material{Role: workload.Source, PURL: loc.purl(img.index), Digest: img.index})
		b.Evidence = append(b.Evidence, fmt.Sprintf("index %s matches its digest and leads to the manifest", img.index))
	}
	layers := "the layers (%d) were not fetched"
	if layersStored {
		layers = "the layers (%d) match their digests"
	}
	b.Evidence = append(b.Evidence,
		fmt.Sprintf("manifest %s matches its digest", img.digest),
		fmt.Sprintf("config %s matches its digest and is for %s", img.manifest.Config.Digest, b.Workload.Platform),
		fmt.Sprintf(layers, len(img.manifest.Layers)))
	return b
}

func (img *image) workload() workload.Workload {
	process := img.config.Process
	w := workload.Workload{
		Kind:        workload.Linux,
		Convention:  workload.Command,
		Platform:    normalize(img.config.Platform).String(),
		Image:       img.digest,
		DefaultArgs: process.Cmd,
		User:        process.User,
	}
	// ENTRYPOINT [""] is how a Dockerfile clears the one that it inherits.
	if !slices.Equal(process.Entrypoint, []string{""}) {
		w.Entrypoint = process.Entrypoint
	}
	for _, variable := range process.Env {
		// A bare name would take its value from the host.
		if strings.Index(variable, "=") > 0 {
			w.Env = append(w.Env, variable)
		}
	}
	if process.WorkingDir != "" {
		w.WorkDir = path.Join("/", process.WorkingDir)
	}
	for volume := range process.Volumes {
		w.Volumes = append(w.Volumes, path.Join("/", volume))
	}
	slices.Sort(w.Volumes)
	w.Volumes = slices.Compact(w.Volumes)
	return w
}

func (img *image) metadata() map[string]any {
	var size int64
	for _, layer := range img.manifest.Layers {
		size += layer.Size
	}
	metadata := map[string]any{
		"digest":    img.digest.String(),
		"platform":  normalize(img.config.Platform).String(),
		"platforms": img.available,
		"size":      size,
		"layers":    len(img.manifest.Layers),
	}
	if img.index != "" {
		metadata["indexDigest"] = img.index.String()
	}
	if img.config.Created != "" {
		metadata["created"] = img.config.Created
	}
	if labels := img.config.Process.Labels; len(labels) > 0 {
		metadata["labels"] = labels
	}
	return metadata
}
