package oci

import (
	"context"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/internal/ociclient"
)

// source is where content that is not stored comes from. Nothing that it
// returns is trusted before the store has checked its digest.
type source interface {
	// manifest reads the manifest or index d. With no d, it reads the one that
	// the locator names now.
	manifest(ctx context.Context, d digest.Digest) ([]byte, error)
	// Blob streams a config or a layer, and enforces its size.
	Blob(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, error)
}

// remote is a repository in a registry.
type remote struct {
	*ociclient.Repository
	tag string
}

func (r remote) manifest(ctx context.Context, d digest.Digest) ([]byte, error) {
	identifier := r.tag
	if d != "" {
		identifier = d.String()
	}
	text, _, err := r.Manifest(ctx, identifier)
	return text, err
}

// noSource leaves only the store.
type noSource struct{ why error }

func (s noSource) manifest(context.Context, digest.Digest) ([]byte, error) { return nil, s.why }

func (s noSource) Blob(context.Context, ocispec.Descriptor) (io.ReadCloser, error) { return nil, s.why }
