package ociclient

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/workload"
)

const (
	bundleType = "application/vnd.dev.sigstore.bundle"

	maxSignatures     = 256
	maxSignatureBytes = 128 << 20 // in all
	parallelRequests  = 8
)

// signature is a layer that holds an attestation.
type signature struct {
	ocispec.Descriptor
	format  workload.AttestationFormat
	subject digest.Digest
}

// Attestations fetches what cosign attached to these manifests and indexes:
// bundles that refer to them, and layers under their .sig and .att tags.
func (r *Repository) Attestations(ctx context.Context, subjects []workload.Material) ([]workload.Attestation, error) {
	var searches []func(context.Context) ([]signature, error)
	for _, subject := range subjects {
		d := subject.Digest
		searches = append(searches,
			func(ctx context.Context) ([]signature, error) { return r.bundles(ctx, d) },
			func(ctx context.Context) ([]signature, error) { return r.signatures(ctx, tagOf(d)+".sig", d) },
			func(ctx context.Context) ([]signature, error) { return r.signatures(ctx, tagOf(d)+".att", d) })
	}
	if err := r.followPull(ctx); err != nil {
		return nil, err
	}
	lists, err := each(ctx, searches, func(ctx context.Context, search func(context.Context) ([]signature, error)) ([]signature, error) {
		return search(ctx)
	})
	if err != nil {
		return nil, err
	}
	found := slices.Concat(lists...)
	// A huge bill of materials must not hide the signature beside it.
	readable := slices.DeleteFunc(slices.Clone(found), func(s signature) bool { return s.Size < 0 || s.Size > fetch.MaxAttestation })
	var size int64
	for _, s := range readable {
		size += s.Size
	}
	if len(found) > maxSignatures || size > maxSignatureBytes || len(found) > 0 && len(readable) == 0 {
		return nil, r.tooManySignatures()
	}
	return each(ctx, readable, r.attestation)
}

// followPull connects once for all searches. Just after a pull it takes over that
// session, which saves a handshake and a second call of a credential helper.
func (r *Repository) followPull(ctx context.Context) error {
	if pull, found := r.client.pulls.LoadAndDelete(r.ref.Name()); found && pull.(*session).isRecent() {
		r.mu.Lock()
		r.session = pull.(*session)
		r.mu.Unlock()
	}
	_, err := r.connect(ctx)
	return err
}

func (r *Repository) tooManySignatures() error {
	return fault.New(fault.TooLarge, "the signatures in %s pass the limits: %d of them, %d MiB each, %d MiB in all",
		r.ref.Name(), maxSignatures, fetch.MaxAttestation>>20, maxSignatureBytes>>20)
}

func (r *Repository) bundles(ctx context.Context, subject digest.Digest) ([]signature, error) {
	referrers, err := r.referrers(ctx, subject)
	if err != nil {
		return nil, err
	}
	// Some registries list a referrer with no type, or with that of its empty config.
	referrers = slices.DeleteFunc(referrers, func(referrer ocispec.Descriptor) bool {
		kind := referrer.ArtifactType
		mayBeSignature := kind == "" || kind == ocispec.MediaTypeEmptyJSON ||
			strings.HasPrefix(kind, bundleType) || kind == "application/vnd.dev.cosign.artifact.sig.v1+json"
		return !mayBeSignature || !ValidDigest(referrer.Digest)
	})
	if len(referrers) > maxSignatures {
		return nil, r.tooManySignatures()
	}
	lists, err := each(ctx, referrers, func(ctx context.Context, referrer ocispec.Descriptor) ([]signature, error) {
		return r.signatures(ctx, referrer.Digest.String(), subject)
	})
	return slices.Concat(lists...), err
}

func (r *Repository) signatures(ctx context.Context, identifier string, subject digest.Digest) ([]signature, error) {
	manifest, err := r.listed(ctx, identifier)
	var found []signature
	for _, layer := range manifest.Layers {
		switch {
		case strings.HasPrefix(layer.MediaType, bundleType):
			found = append(found, signature{layer, workload.SigstoreBundle, subject})
		case layer.MediaType == "application/vnd.dev.cosign.simplesigning.v1+json":
			found = append(found, signature{layer, workload.CosignSignature, subject})
		case layer.MediaType == "application/vnd.dsse.envelope.v1+json":
			found = append(found, signature{layer, workload.CosignAttestation, subject})
		}
	}
	if len(found) > maxSignatures {
		return nil, r.tooManySignatures()
	}
	return found, err
}

func (r *Repository) attestation(ctx context.Context, s signature) (workload.Attestation, error) {
	found := workload.Attestation{Format: s.format, Subject: s.subject, Annotations: s.Annotations}
	body, err := r.Blob(ctx, s.Descriptor)
	if err != nil {
		return found, err
	}
	defer body.Close()
	if found.Data, err = io.ReadAll(body); err == nil && digest.FromBytes(found.Data) != s.Digest {
		err = fault.New(fault.Integrity, "the signature %s of %s arrived as other bytes", s.Digest, r.ref.Name())
	}
	return found, err
}

// each maps items in parallel, keeping their order.
func each[In, Out any](ctx context.Context, items []In, work func(context.Context, In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = work(ctx, item)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}
