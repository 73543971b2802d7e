package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/ociclient"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/image"
)

// parseRepository wants the host spelt out, so that a slip publishes nothing on Docker Hub.
func parseRepository(setting string) (ociclient.Reference, error) {
	const hint = "set --kube-registry to a HOST[:PORT]/REPOSITORY that you can push to and the cluster can pull from"
	if setting == "" {
		return ociclient.Reference{}, fault.New(fault.Backend, "Kubernetes is not set up: no registry is named").WithHint(hint)
	}
	setting = strings.TrimSuffix(setting, "/")
	ref, err := ociclient.ParseReference(setting)
	if err != nil {
		return ref, fault.New(fault.Usage, "the registry for Kubernetes: %w", err).WithHint(hint)
	}
	host, repository, _ := strings.Cut(setting, "/")
	if repository == "" || strings.ContainsAny(repository, ":@") || !strings.EqualFold(host, ref.Registry) {
		return ref, fault.New(fault.Usage, "the registry for Kubernetes, %q, must have a host and a repository, and no tag or digest", setting).WithHint(hint)
	}
	ref.Tag = ""
	return ref, nil
}

// architecture is that of the nodes that can run the job.
func architecture(job *isolation.Job) string {
	_, rest, _ := strings.Cut(job.Workload.Platform, "/")
	arch, _, _ := strings.Cut(rest, "/")
	return cmp.Or(arch, runtime.GOARCH)
}

// push asks the registry at every call, since it may have collected an image with no tag.
func (b *Backend) push(ctx context.Context, ref ociclient.Reference, job *isolation.Job) (ociclient.Reference, error) {
	described, err := image.Of(ctx, b.memos, job, architecture(job))
	if err == nil {
		err = described.Seal(ctx, architecture(job))
	}
	if err != nil {
		return ref, err
	}
	blobs := []ociclient.Upload{{Digest: digest.FromBytes(described.Config), Write: func(_ context.Context, to io.Writer) error {
		_, err := to.Write(described.Config)
		return err
	}}}
	for n, layer := range described.Layers {
		write := func(ctx context.Context, to io.Writer) error { return described.WriteLayer(ctx, n, to) }
		blobs = append(blobs, ociclient.Upload{Digest: layer.Digest, Write: write})
	}
	ref.Digest = digest.FromBytes(described.Manifest)

	// A burst of like calls uploads once: the rest then find the image there.
	done := make(chan struct{})
	if first, busy := b.pushes.LoadOrStore(ref.Digest, done); busy {
		select {
		case <-first.(chan struct{}):
		case <-ctx.Done():
		}
	} else {
		defer close(done)
		defer b.pushes.Delete(ref.Digest)
	}
	if err := b.registry.Push(ctx, ref, described.Manifest, blobs); err != nil {
		return ref, fmt.Errorf("cannot push to %s: %w", ref.Name(), err)
	}
	return ref, nil
}
