package wasm

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/origins"
	"github.com/capbroker/capbroker/internal/wasmfile"
	"github.com/capbroker/capbroker/workload"
)

// resolution is a stored module, and the manifests that led to it, outermost first.
type resolution struct {
	module    digest.Digest
	manifests []digest.Digest
}

// pull brings one locator's content into the store.
type pull struct {
	*Binder
	host    binder.Host
	loc     locator
	offline bool
}

func (p *pull) resolve(ctx context.Context, pins []workload.Material) (resolution, error) {
	var pinned resolution
	for _, pin := range pins {
		if pin.Role == workload.Artifact {
			pinned.module = pin.Digest
		} else {
			pinned.manifests = append(pinned.manifests, pin.Digest)
		}
	}
	found, err := p.fetch(ctx, pinned)
	if err == nil && pinned.module != "" && found.module != pinned.module {
		err = fault.New(fault.Integrity, "%s leads to the module %s, not to the pinned %s", p.loc.name(), found.module, pinned.module)
	}
	return found, err
}

func (p *pull) fetch(ctx context.Context, pinned resolution) (found resolution, err error) {
	want := p.loc.pin
	if p.loc.path == "" && p.loc.url == nil {
		if want != "" || len(pinned.manifests) == 0 {
			return p.fromRegistry(ctx, want)
		}
		// Pins come in any order. The outermost leads through all the others.
		for _, manifest := range pinned.manifests {
			if found, err = p.fromRegistry(ctx, manifest); err != nil || len(found.manifests) == len(pinned.manifests) {
				break
			}
		}
		return found, err
	}
	if want == "" {
		want = pinned.module
	}
	switch {
	case p.supplied(want):
		found.module = want
		origins.Record(p.host, want, p.loc.origins()...)
	case p.loc.url != nil:
		found.module, err = p.fromURL(ctx, want)
	default:
		found.module, err = p.fromFile(want)
	}
	return found, err
}

func (p *pull) fromFile(want digest.Digest) (digest.Digest, error) {
	info, err := os.Stat(p.loc.path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault.New(fault.NotFound, "there is no file %s", p.loc.path).WithHint("a path is taken from the working folder")
	}
	if err == nil && !info.Mode().IsRegular() {
		return "", fault.New(fault.Usage, "%s is not a regular file", p.loc.path).WithHint("name the .wasm file itself")
	}
	file, err := os.Open(p.loc.path)
	if err != nil {
		return "", fault.New(fault.Usage, "cannot read the module: %w", err)
	}
	defer file.Close()
	return p.store(file, info.Size(), want)
}

func (p *pull) fromURL(ctx context.Context, want digest.Digest) (digest.Digest, error) {
	if err := p.needNetwork(); err != nil {
		return "", err
	}
	client, err := p.web()
	if err != nil {
		return "", err
	}
	// Only a digest can tell whether the parts of a resumed download belong together.
	get := fetch.Do
	if want != "" {
		get = fetch.Download
	}
	response, err := get(client, (&http.Request{Method: http.MethodGet, URL: p.loc.url, Header: http.Header{}}).WithContext(ctx))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	return p.download(response.Body, response.ContentLength, want)
}

func (p *pull) needNetwork() error {
	if p.offline {
		return fault.New(fault.Offline, "%s is not stored, and the network is forbidden", p.loc.name()).
			WithHint("bind it once without --offline")
	}
	return nil
}

func (p *pull) download(body io.ReadCloser, size int64, want digest.Digest) (digest.Digest, error) {
	tracked := p.host.Track(p.loc.base(), size, body)
	defer tracked.Close()
	return p.store(tracked, size, want)
}

// store refuses what is too large or not a module before it reads much of it.
func (p *pull) store(r io.Reader, size int64, want digest.Digest) (digest.Digest, error) {
	const headerBytes = 8
	if size > wasmfile.MaxBytes {
		return "", fault.New(fault.TooLarge, "%s has %d bytes; the limit for a module is %d", p.loc.name(), size, wasmfile.MaxBytes)
	}
	content := bufio.NewReader(fetch.Limit(r, wasmfile.MaxBytes, p.loc.name()))
	header, err := content.Peek(headerBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	if _, err := wasmfile.Read(bytes.NewReader(header)); err != nil {
		return "", err
	}
	return p.put(content, want)
}

// supplied reports whether d is stored, and came from the locator's source.
func (p *pull) supplied(d digest.Digest) bool { return origins.Has(p.host, d, p.loc.origins()[0]) }

func (p *pull) put(r io.Reader, want digest.Digest) (digest.Digest, error) {
	d, err := p.host.Put(r, want)
	if err == nil {
		origins.Record(p.host, d, p.loc.origins()...)
	}
	return d, err
}
