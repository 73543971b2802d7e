package ociclient

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
)

// MaxManifestSize is the size that the distribution spec asks clients to bear.
const MaxManifestSize = 4 << 20

// Docker's names for an index and a manifest.
const (
	DockerIndex    = "application/vnd.docker.distribution.manifest.list.v2+json"
	DockerManifest = "application/vnd.docker.distribution.manifest.v2+json"
)

// Manifest returns the manifest or index that a tag or a digest names, with
// the digest of those very bytes.
func (r *Repository) Manifest(ctx context.Context, identifier string) ([]byte, digest.Digest, error) {
	accept := []string{ocispec.MediaTypeImageIndex, ocispec.MediaTypeImageManifest, DockerIndex, DockerManifest}
	resp, err := r.get(ctx, fetch.Do, "manifests", identifier, strings.Join(accept, ", "))
	if fault.Is(err, fault.NotFound) && identifier == r.ref.Identifier() {
		return nil, "", fault.New(fault.NotFound, "%s does not exist: %w", r.ref, err).WithHint("%s", fault.From(err).Hint)
	}
	if err != nil {
		return nil, "", err
	}
	defer resp.Body.Close()
	manifest, err := io.ReadAll(fetch.Limit(resp.Body, MaxManifestSize, "the manifest of "+r.ref.Name()))
	if err != nil {
		return nil, "", err
	}
	got := digest.FromBytes(manifest)
	if want := digest.Digest(identifier); want.Validate() == nil && got != want {
		return nil, "", fault.New(fault.Integrity, "the manifest %s of %s arrived as bytes that hash to %s", want, r.ref.Name(), got)
	}
	return manifest, got, nil
}

// Blob streams a config or a layer, resuming a download that breaks off. The
// stream fails unless it has the descriptor's size; the caller checks the digest.
func (r *Repository) Blob(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, error) {
	if err := CheckDigest(blob.Digest, fault.Integrity); err != nil {
		return nil, err
	}
	resp, err := r.get(ctx, fetch.Download, "blobs", blob.Digest.String(), "*/*") //nolint:bodyclose // the caller does
	if err != nil {
		return nil, err
	}
	return Sized(resp.Body, blob), nil
}

type sender func(*http.Client, *http.Request) (*http.Response, error)

func (r *Repository) get(ctx context.Context, send sender, kind, identifier, accept string) (*http.Response, error) {
	s, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url(kind, identifier).String(), nil)
	if err != nil {
		return nil, fault.New(fault.Usage, "%w", err)
	}
	req.Header.Set("Accept", accept)
	resp, err := send(s.http, req)
	if err != nil {
		return nil, s.explain(err)
	}
	return resp, nil
}

// Sized reads body, and fails with fault.Integrity as soon as its length is
// known to differ from the descriptor's.
func Sized(body io.ReadCloser, blob ocispec.Descriptor) io.ReadCloser {
	return &sizedBody{ReadCloser: body, blob: blob}
}

type sizedBody struct {
	io.ReadCloser
	blob ocispec.Descriptor
	read int64
}

func (b *sizedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	if b.read > b.blob.Size || errors.Is(err, io.EOF) && b.read < b.blob.Size {
		return 0, fault.New(fault.Integrity, "%s does not have the %d bytes that its manifest states", b.blob.Digest, b.blob.Size)
	}
	return n, err
}
