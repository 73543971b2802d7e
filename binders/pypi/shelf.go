package pypi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/simple"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/origins"
	"github.com/capbroker/capbroker/internal/wheel"
)

const (
	maxDownloads = 8
	// A wheel of more than peekSize has its metadata read by range requests, so
	// that what it needs can be fetched beside it.
	peekSize = 1 << 20
)

// shelf brings pages and wheels in for one Bind, each at most once.
type shelf struct {
	ctx  context.Context
	host binder.Host
	loc  locator
	// client fails when the network is forbidden.
	client func() (*simple.Client, error)
	// sighted is told of a page's entry for a wheel that is wanted.
	sighted func(simple.File)

	pages     tasks[[]simple.File]
	downloads tasks[*examined]
	slots     chan struct{}
}

// examined is what a wheel holds.
type examined struct {
	wheel.Identity
	digest digest.Digest
	wheel.Metadata
	scripts     []wheel.Script
	startupCode []string
	// remote says that it was read by ranges, so it is neither verified nor stored.
	remote bool
}

func (s *shelf) page(project string) *task[[]simple.File] {
	return s.pages.start(s.ctx, project, func(ctx context.Context) ([]simple.File, error) {
		client, err := s.client()
		if err != nil {
			return nil, err
		}
		return client.Files(ctx, project)
	})
}

// A wheel's origin has its file name, which says what project it was taken for.
const fromIndex, fromFile = "index ", "file "

// stored is true of a wheel that an index supplied, or that came from a file
// and is named by its path or digest. A pin alone could name any stored content.
func (s *shelf) stored(file simple.File) bool {
	mayBeLocal := file.Name == s.loc.Name && (s.loc.path != "" || s.loc.digest != "")
	return origins.Has(s.host, file.Digest, fromIndex+file.Filename) ||
		mayBeLocal && origins.Has(s.host, file.Digest, fromFile+file.Filename)
}

func (s *shelf) put(r io.Reader, want digest.Digest, origin string) (digest.Digest, error) {
	d, err := s.host.Put(r, want)
	if err == nil {
		origins.Record(s.host, d, origin)
	}
	return d, err
}

// elsewhere returns a client and the wheel's address, or no client if the wheel
// is stored or on its way.
func (s *shelf) elsewhere(ctx context.Context, file simple.File) (*simple.Client, simple.File, error) {
	if s.stored(file) || s.downloads.has(file.Filename) {
		return nil, file, nil
	}
	client, located, err := s.locate(ctx, file)
	if err != nil {
		return nil, file, fmt.Errorf("%s: %w", file.Filename, err)
	}
	return client, located, nil
}

// peek examines a wheel of over minSize bytes without downloading it, if it can.
func (s *shelf) peek(ctx context.Context, file simple.File, minSize int64) (*examined, error) {
	client, file, err := s.elsewhere(ctx, file)
	if client == nil {
		return nil, err
	}
	remote := client.Peek(ctx, file, minSize)
	if remote == nil {
		return nil, nil
	}
	w, err := examine(file, remote)
	w.remote = true
	return w, err
}

// Metadata takes the cheapest way that works. Only a stored wheel's is verified.
func (s *shelf) Metadata(ctx context.Context, file simple.File) (wheel.Metadata, error) {
	client, file, err := s.elsewhere(ctx, file)
	if err != nil {
		return wheel.Metadata{}, err
	}
	if client != nil {
		if metadata, found := client.Metadata(ctx, file); found {
			return metadata, nil
		}
		if remote := client.Peek(ctx, file, peekSize); remote != nil {
			return remote.Metadata, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return wheel.Metadata{}, err
	}
	w, err := s.fetch(file).wait(ctx)
	if err != nil {
		return wheel.Metadata{}, err
	}
	return w.Metadata, nil
}

// fetch stores a wheel, unless it is stored already, and examines it.
func (s *shelf) fetch(file simple.File) *task[*examined] {
	return s.downloads.start(s.ctx, file.Filename, func(ctx context.Context) (*examined, error) {
		w, err := s.fetchNow(ctx, file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Filename, err)
		}
		return w, nil
	})
}

func (s *shelf) fetchNow(ctx context.Context, file simple.File) (_ *examined, err error) {
	if !s.stored(file) {
		if file.Digest, err = s.download(ctx, file); err != nil {
			return nil, err
		}
	}
	archive, err := s.host.Open(file.Digest)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	w, err := wheel.Open(archive)
	if err != nil {
		return nil, err
	}
	return examine(file, w)
}

func examine(file simple.File, w *wheel.Wheel) (*examined, error) {
	startupCode, err := w.StartupCode()
	return &examined{
		Identity: file.Identity, digest: file.Digest,
		Metadata: w.Metadata, scripts: w.Scripts, startupCode: startupCode,
	}, err
}

func (s *shelf) download(ctx context.Context, file simple.File) (digest.Digest, error) {
	client, file, err := s.locate(ctx, file)
	if err != nil {
		return "", err
	}
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	body, size, err := client.Download(ctx, file)
	if err != nil {
		return "", err
	}
	body = s.host.Track(file.Filename, size, body)
	defer body.Close()
	return s.put(body, file.Digest, fromIndex+file.Filename)
}

// locate finds the address of a wheel that is only pinned, even if it has been yanked.
func (s *shelf) locate(ctx context.Context, pinned simple.File) (*simple.Client, simple.File, error) {
	client, err := s.client()
	if err != nil || pinned.Listed() {
		return client, pinned, err
	}
	files, err := s.page(pinned.Name).wait(ctx)
	if err != nil {
		return nil, pinned, err
	}
	i := slices.IndexFunc(files, func(f simple.File) bool { return f.Filename == pinned.Filename })
	if i < 0 {
		return nil, pinned, fault.New(fault.NotFound, "it is pinned, but the index does not list it").
			WithHint("configure the index that it came from, or lock again")
	}
	file := files[i]
	if file.Digest != "" && file.Digest != pinned.Digest {
		return nil, pinned, fault.New(fault.Integrity, "it is pinned to %s, but the index gives %s", pinned.Digest, file.Digest).
			WithHint("find out why the file changed before you lock again")
	}
	file.Digest = pinned.Digest
	s.sighted(file)
	return client, file, nil
}

// putLocal stores a wheel from this machine.
func (s *shelf) putLocal(path string, want digest.Digest) (digest.Digest, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return "", fault.New(fault.NotFound, "there is no file %s", path).WithHint("check the wheel's path")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fault.New(fault.Usage, "read the wheel: %w", err)
	}
	defer file.Close()
	return s.put(file, want, fromFile+filepath.Base(path))
}
