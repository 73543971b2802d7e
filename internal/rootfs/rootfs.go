package rootfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/identity"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/workload"
)

// version is in every key. It changes when the same layers would give other files.
const version = 1

// A builder makes trees in one store, for one owner.
type builder struct {
	store    *store.Store
	uid, gid int
	limits   limits
	batch    *Batch
}

func newBuilder(s *store.Store) builder {
	uid, gid := identity.Guest()
	return builder{store: s, uid: uid, gid: gid, limits: standardLimits(), batch: new(Batch)}
}

// Unpack turns a stored layer into files, unless that has been done.
func (b *Batch) Unpack(ctx context.Context, s *store.Store, layer workload.Layer) error {
	maker := newBuilder(s)
	maker.batch = b
	tree, err := maker.layer(ctx, layer)
	if err != nil {
		return err
	}
	return tree.Close()
}

// Build gives the root of w: the layers of its image, and then its own. If
// content that it needs is not stored, the error wraps fs.ErrNotExist.
func Build(ctx context.Context, s *store.Store, w workload.Workload) (*store.Tree, error) {
	return newBuilder(s).root(ctx, w)
}

func (b builder) key(kind store.Kind, image digest.Digest, layers ...workload.Layer) string {
	var key strings.Builder
	fmt.Fprintf(&key, "%s %d %d:%d %q", kind, version, b.uid, b.gid, image)
	for _, layer := range layers {
		fmt.Fprintf(&key, " %q %q %q %q", layer.Digest, layer.Format, layer.Prefix, layer.Python)
	}
	return key.String()
}

func (b builder) root(ctx context.Context, w workload.Workload) (*store.Tree, error) {
	return b.store.Tree(ctx, b.key(store.Root, w.Image, w.Layers...), func(dir string) (store.Label, []store.Entry, error) {
		label := store.Label{Kind: store.Root, Sources: w.Digests()}
		image, err := b.readManifest(w.Image)
		if err != nil {
			return label, nil, err
		}
		var layers []workload.Layer
		for _, layer := range image.Layers {
			layers = append(layers, workload.Layer{Digest: layer.Digest, Format: workload.Tar})
			label.Sources = append(label.Sources, layer.Digest)
		}
		if image.Config.Digest != "" {
			label.Sources = append(label.Sources, image.Config.Digest)
		}
		entries, err := b.merge(ctx, dir, layers, w.Layers)
		return label, entries, err
	})
}

// manifest is what OCI's and Docker's image manifests have in common.
type manifest struct {
	Config    struct{ Digest digest.Digest }
	Layers    []struct{ Digest digest.Digest }
	Manifests []struct{}
}

func (b builder) readManifest(image digest.Digest) (m manifest, err error) {
	if image == "" {
		return m, nil
	}
	file, err := b.openBlob(image)
	if err != nil {
		return m, err
	}
	defer file.Close()
	if err := json.NewDecoder(file).Decode(&m); err != nil {
		return m, fault.New(fault.InvalidBinding, "%s is not an image manifest: %w", image, err)
	}
	if m.Manifests != nil {
		return m, fault.New(fault.InvalidBinding, "%s is an index, not the manifest of one platform", image)
	}
	return m, nil
}

func (b builder) openBlob(d digest.Digest) (*os.File, error) {
	file, err := b.store.Open(d)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.NotFound, "%.80s is not in the store: %w", d, fs.ErrNotExist).
			WithHint("run it with --refresh to fetch it again")
	}
	return file, err
}

func (b builder) merge(ctx context.Context, dir string, image, laidOver []workload.Layer) ([]store.Entry, error) {
	layers := slices.Concat(image, laidOver)
	if len(layers) > maxLayers {
		return nil, tooLarge("a root of %d layers is over the limit of %d", len(layers), maxLayers)
	}
	trees := make([]*store.Tree, len(layers))
	defer func() {
		for _, tree := range trees {
			if tree != nil {
				tree.Close()
			}
		}
	}()
	group, unpacking := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, layer := range layers {
		group.Go(func() (err error) {
			trees[i], err = b.layer(unpacking, layer)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	m := newModel(b.limits)
	for i, tree := range trees {
		from, err := b.openFolder(tree.Dir)
		if err != nil {
			return nil, damaged(err)
		}
		defer from.close()
		changes, err := readChanges(tree.Dir)
		if err == nil {
			err = m.apply(ctx, from, changes, i >= len(image))
		}
		if err != nil {
			return nil, fmt.Errorf("layer %s: %w", layers[i].Digest, err)
		}
	}
	if err := m.addEssentials(); err != nil {
		return nil, err
	}
	return b.write(ctx, dir, m.root)
}
