package oci

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/workload"
)

const parallelDownloads = 6

// storeLayers fetches the layers that are missing, and unpacks each while the
// others are still on their way.
func (p *pull) storeLayers(ctx context.Context, layers []ocispec.Descriptor) error {
	missing := slices.DeleteFunc(slices.Clone(layers), func(layer ocispec.Descriptor) bool { return p.host.Has(layer.Digest) })
	// The largest layer decides when the pull ends, so it starts first.
	slices.SortFunc(missing, func(a, b ocispec.Descriptor) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Digest, b.Digest))
	})
	missing = slices.CompactFunc(missing, func(a, b ocispec.Descriptor) bool { return a.Digest == b.Digest })

	landed := make(chan workload.Layer, len(missing))
	stages, ctx := errgroup.WithContext(ctx)
	stages.Go(func() error {
		defer close(landed)
		downloads, ctx := errgroup.WithContext(ctx)
		downloads.SetLimit(parallelDownloads)
		for _, layer := range missing {
			downloads.Go(func() error { return p.storeLayer(ctx, layer, landed) })
		}
		return downloads.Wait()
	})
	for range min(runtime.GOMAXPROCS(0), len(missing)) {
		stages.Go(func() error {
			for layer := range landed {
				if err := p.host.Unpack(ctx, layer); err != nil {
					return fmt.Errorf("%s: %w", p.name, err)
				}
			}
			return nil
		})
	}
	return stages.Wait()
}

func (p *pull) storeLayer(ctx context.Context, layer ocispec.Descriptor, landed chan<- workload.Layer) error {
	body, err := p.source.Blob(ctx, layer)
	if err != nil {
		return err
	}
	if err := p.put(p.host.Track("layer "+layer.Digest.Encoded()[:12], layer.Size, body), layer.Digest); err != nil {
		return err
	}
	landed <- workload.Layer{Digest: layer.Digest, Format: workload.Tar}
	return nil
}
