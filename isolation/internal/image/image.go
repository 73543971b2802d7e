package image

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	v1 "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/guest"
)

// Label is on every image, so that they can be pruned.
const Label = "cap.image"

// version is in every key. It changes when the same root would give other bytes.
const version = 2

// Image is a description. Its layers are made again from the root when they are written.
type Image struct {
	// Config's digest is the image's id in most engines, and Manifest's its name
	// in a registry.
	Config, Manifest []byte
	// Layers are plain tar files.
	Layers []v1.Descriptor
	// UID and GID own the files, and are the image's user. Any other user can
	// read and execute what they can.
	UID, GID int

	key   string
	arch  string
	memos *store.Store
	parts []func(context.Context, *tar.Writer) error
}

// Of describes the image of a job for a machine of that GOARCH. It reads the root
// only the first time. A job with no Root gives an image of only the init.
func Of(ctx context.Context, memos *store.Store, job *isolation.Job, arch string) (*Image, error) {
	if err := guest.CheckPlatform(job.Workload, arch); err != nil {
		return nil, err
	}
	uid, gid, err := guest.User(job.Root, job.Workload.User)
	if err != nil {
		return nil, err
	}
	// Grants are left out, so that they do not change the image.
	layout, err := guest.NewLayout(&isolation.Job{Root: job.Root, Workload: job.Workload})
	if err != nil {
		return nil, err
	}
	files := root{dir: job.Root, uid: uid, gid: gid}
	i := &Image{UID: uid, GID: gid, arch: arch, memos: memos, parts: files.layers(job.Workload)}
	i.parts = append(i.parts, func(_ context.Context, archive *tar.Writer) error {
		if err := files.writeFolders(archive, layout.InRoot); err != nil {
			return err
		}
		return i.writeInit(archive)
	})
	// The store names a root's folder after all that it is made from.
	i.key = fmt.Sprintf("image %d %q %q %s %d:%d %#v", version, initSource, filepath.Clean(job.Root), arch, uid, gid, layout.InRoot)
	if known, ok := memos.Recall(i.key); !ok || json.Unmarshal(known, &i.Layers) != nil || len(i.Layers) != len(i.parts) {
		if err := i.measure(ctx); err != nil {
			return nil, err
		}
	}
	return i, i.describe(arch)
}

func (i *Image) measure(ctx context.Context) (err error) {
	layers := make([]v1.Descriptor, len(i.parts))
	for n := range layers {
		if layers[n], err = i.write(ctx, n, io.Discard); err != nil {
			return err
		}
	}
	i.Layers = layers
	known, err := json.Marshal(layers)
	if err == nil {
		_ = i.memos.Remember(i.key, known) // it can be measured again
	}
	return err
}

func (i *Image) describe(arch string) (err error) {
	config := v1.Image{
		Platform: v1.Platform{OS: "linux", Architecture: arch},
		Config: v1.ImageConfig{
			Entrypoint: []string{InitPath}, Cmd: []string{InitPatience}, Env: []string{"GOMAXPROCS=1"},
			User: fmt.Sprintf("%d:%d", i.UID, i.GID), Labels: map[string]string{Label: "root"},
		},
		RootFS: v1.RootFS{Type: "layers"},
	}
	for _, layer := range i.Layers {
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, layer.Digest)
	}
	if i.Config, err = json.Marshal(config); err != nil {
		return err
	}
	i.Manifest, err = json.Marshal(v1.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: v1.MediaTypeImageManifest,
		Config: descriptor(v1.MediaTypeImageConfig, i.Config), Layers: i.Layers,
	})
	return err
}

func descriptor(mediaType string, content []byte) v1.Descriptor {
	return v1.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
}

// WriteLayer writes Layers[n], and fails if the root no longer gives those bytes.
func (i *Image) WriteLayer(ctx context.Context, n int, to io.Writer) error {
	written, err := i.write(ctx, n, to)
	if err != nil || written.Digest == i.Layers[n].Digest {
		return err
	}
	_ = i.memos.Remember(i.key, nil)
	return fault.New(fault.Integrity, "the stored root has changed since its image was first made").
		WithHint("run `cap store verify`, and then the call again")
}

func (i *Image) write(ctx context.Context, n int, to io.Writer) (v1.Descriptor, error) {
	digester, size := digest.SHA256.Digester(), new(counter)
	buffered := bufio.NewWriterSize(io.MultiWriter(digester.Hash(), size, to), 256<<10)
	archive := tar.NewWriter(buffered)
	err := i.parts[n](ctx, archive)
	if err == nil {
		err = archive.Close()
	}
	if err == nil {
		err = buffered.Flush()
	}
	return v1.Descriptor{MediaType: v1.MediaTypeImageLayer, Digest: digester.Digest(), Size: int64(*size)}, err
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
