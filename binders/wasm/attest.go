package wasm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/workload"
)

// bundleSuffix turns the name of a module into that of its signature.
const bundleSuffix = ".sigstore.json"

// AttestationSource covers the identity of a local bundle, and the mirror.
func (b *Binder) AttestationSource(req binder.Request) (string, error) {
	loc, err := parseLocator(req.Locator)
	if err != nil || loc.path == "" {
		return b.mirror, err
	}
	return filestamp.Of(loc.path + bundleSuffix), nil
}

// Attestations fetches the bundle beside a file or URL, or cosign's signatures
// of the manifests that led to a module in a registry.
func (b *Binder) Attestations(ctx context.Context, req binder.Request, subject binder.Subject) ([]workload.Attestation, error) {
	loc, err := parseLocator(req.Locator)
	var bundle []byte
	switch {
	case err != nil:
		return nil, err
	case loc.path != "":
		bundle, err = readBundle(loc.path + bundleSuffix)
	case req.Offline:
		return nil, fault.New(fault.Offline, "the network is forbidden")
	case loc.url != nil:
		bundle, err = b.fetchBundle(ctx, loc)
	case len(subject.Sources) == 0:
		return nil, fault.New(fault.Unsupported, "signatures are of manifests, and the locator names the module's own digest")
	default:
		return b.registries.Repository(loc.ref).Attestations(ctx, subject.Sources)
	}
	if errors.Is(err, fs.ErrNotExist) || fault.Is(err, fault.NotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return []workload.Attestation{{Format: workload.SigstoreBundle, Subject: subject.Digest, Data: bundle}}, nil
}

// readBundle keeps the path out of its errors, which go into receipts.
func readBundle(path string) (text []byte, err error) {
	defer func() {
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			err = fmt.Errorf("cannot read the bundle beside the module: %w", failed.Err)
		}
	}()
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fault.New(fault.Usage, "the bundle beside the module is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(fetch.Limit(file, fetch.MaxAttestation, "the bundle beside the module"))
}

func (b *Binder) fetchBundle(ctx context.Context, loc locator) ([]byte, error) {
	client, err := b.web()
	if err != nil {
		return nil, err
	}
	address := *loc.url
	address.Path, address.RawPath = address.Path+bundleSuffix, address.EscapedPath()+bundleSuffix
	return fetch.Attestation(client, (&http.Request{Method: http.MethodGet, URL: &address, Header: http.Header{}}).WithContext(ctx))
}
