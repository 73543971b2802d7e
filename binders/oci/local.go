package oci

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/ociclient"
)

const (
	layoutIndex = ocispec.ImageIndexFile
	// fullName is where Docker and containerd put a name, leaving only the tag
	// in the standard annotation.
	fullName = "io.containerd.image.name"
)

// local is a layout or an archive. It is opened only if the store lacks something.
type local struct {
	want   platform
	layout func() (*layout, error)
	opened files
}

func newLocal(ctx context.Context, loc locator, want platform) *local {
	l := &local{want: want}
	l.layout = sync.OnceValues(func() (*layout, error) {
		path, name := loc.splitPath()
		opened, err := openFiles(ctx, path)
		if err != nil {
			return nil, err
		}
		l.opened = opened
		contents := &layout{files: opened, path: path, selector: name}
		return contents, contents.list(ctx)
	})
	return l
}

func (l *local) close() {
	if l.opened != nil {
		_ = l.opened.Close()
	}
}

func (l *local) manifest(ctx context.Context, d digest.Digest) ([]byte, digest.Digest, error) {
	contents, err := l.layout()
	if err == nil && d == "" {
		d, err = contents.choose(l.want)
	}
	if err != nil {
		return nil, "", err
	}
	text, made := contents.manifests[d]
	if !made {
		text, err = contents.read(ctx, contents.blobPath(d), ociclient.MaxManifestSize)
	}
	return text, d, err
}

func (l *local) Blob(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, error) {
	contents, err := l.layout()
	if err != nil {
		return nil, err
	}
	body, err := contents.open(ctx, contents.blobPath(blob.Digest))
	if err != nil {
		return nil, err
	}
	return ociclient.Sized(body, blob), nil
}

// layout is the images in a folder or an archive.
type layout struct {
	files files
	path  string
	// selector is the name after the path, if any.
	selector string
	entries  []ocispec.Descriptor

	// An old `docker save` archive has no manifests, and its own names for blobs.
	manifests map[digest.Digest][]byte
	blobPaths map[digest.Digest]string
}

func (l *layout) list(ctx context.Context) error {
	text, err := l.read(ctx, layoutIndex, ociclient.MaxManifestSize)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return err
	}
	if err == nil {
		index, err := parseDocument(text)
		if err != nil {
			return fault.New(fault.Integrity, "%s in %s: %w", layoutIndex, l.path, err)
		}
		l.entries = index.images()
	}
	// Some versions of Docker leave an untagged image out of the index.
	if saved, ok := l.files.(*archive); ok && len(l.entries) == 0 && saved.has(savedList) {
		if err := l.listSaved(ctx, saved); err != nil {
			return err
		}
	}
	if len(l.entries) == 0 {
		return fault.New(fault.Unsupported, "%s holds no image: it is not an OCI layout or a `docker save` archive with one", l.path).
			WithHint("write one with `docker save`; a `docker export` file needs `docker import` first")
	}
	return nil
}

// choose returns the one image that the selector and the platform leave.
func (l *layout) choose(want platform) (digest.Digest, error) {
	named := slices.DeleteFunc(slices.Clone(l.entries), func(entry ocispec.Descriptor) bool {
		return l.selector != "" && !answersTo(entry, l.selector)
	})
	if len(named) == 0 {
		return "", l.chooseAgain(fault.NotFound, "has no image called "+listed([]string{l.selector}), l.entries)
	}
	// Entries under one name are the platforms of one image.
	oneName := !slices.ContainsFunc(named, func(entry ocispec.Descriptor) bool {
		return entry.Platform == nil || nameOf(entry) != nameOf(named[0])
	})
	if oneName && len(named) > 1 {
		available := platformsOf(named)
		if named = want.choose(named); len(named) == 0 {
			return "", want.wrongPlatform(l.path, available)
		}
	}
	chosen := named[0]
	if slices.ContainsFunc(named, func(entry ocispec.Descriptor) bool { return entry.Digest != chosen.Digest }) {
		return "", l.chooseAgain(fault.Usage, "holds several images", named)
	}
	return chosen.Digest, checkDescriptor(chosen)
}

func (l *layout) chooseAgain(code fault.Code, problem string, entries []ocispec.Descriptor) error {
	var choices []string
	for _, entry := range entries {
		choices = append(choices, nameOf(entry)+"@"+entry.Digest.String())
	}
	return fault.New(code, "%s %s; it lists %s", l.path, problem, listed(choices)).
		WithHint("choose one with oci:%s:NAME or oci:%[1]s@sha256:HEX", l.path)
}

func nameOf(entry ocispec.Descriptor) string {
	return cmp.Or(entry.Annotations[fullName], entry.Annotations[ocispec.AnnotationRefName])
}

// answersTo reports whether selector is the entry's name, in any spelling, or its tag.
func answersTo(entry ocispec.Descriptor, selector string) bool {
	name := nameOf(entry)
	if selector == entry.Annotations[ocispec.AnnotationRefName] || strings.HasSuffix(name, ":"+selector) {
		return true
	}
	has, badName := ociclient.ParseReference(name)
	wants, badSelector := ociclient.ParseReference(selector)
	return badName == nil && badSelector == nil && has == wants
}

func (l *layout) blobPath(d digest.Digest) string {
	return cmp.Or(l.blobPaths[d], path.Join(ocispec.ImageBlobsDir, d.Algorithm().String(), d.Encoded()))
}

func (l *layout) open(ctx context.Context, name string) (io.ReadCloser, error) {
	body, err := l.files.open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.NotFound, "%s has no %q", l.path, name).
			WithHint("check the digest, or write the image again with every platform that you need")
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "%w", err)
	}
	return interruptible{ctx, body}, nil
}

func (l *layout) read(ctx context.Context, name string, limit int64) ([]byte, error) {
	body, err := l.open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(fetch.Limit(body, limit, name+" in "+l.path))
}
