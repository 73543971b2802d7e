package oci

import (
	"cmp"
	"context"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/internal/ociclient"
)

// source is where content that is not stored comes from. Nothing that it
// returns is trusted before the store has checked its digest.
type source interface {
	// manifest reads the manifest or index d, or with no d the one that the
	// locator names now. It also gives the digest that the bytes must have.
	manifest(ctx context.Context, d digest.Digest) ([]byte, digest.Digest, error)
	// Blob streams a config or a layer, and enforces its size.
	Blob(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, error)
}

// remote is a repository in a registry.
type remote struct {
	*ociclient.Repository
	tag string
}

func (r remote) manifest(ctx context.Context, d digest.Digest) ([]byte, digest.Digest, error) {
	return r.Manifest(ctx, cmp.Or(d.String(), r.tag))
}

// noSource leaves only the store.
type noSource struct{ why error }

func (s noSource) manifest(context.Context, digest.Digest) ([]byte, digest.Digest, error) {
	return nil, "", s.why
}

func (s noSource) Blob(context.Context, ocispec.Descriptor) (io.ReadCloser, error) { return nil, s.why }
