package oci

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/klauspost/compress/gzip"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
)

const (
	maxMembers = 100_000
	// maxMemberName keeps the table of members small.
	maxMemberName = 512
	maxLinks      = 8
)

// archive reads the members of a tar file in place.
type archive struct {
	*os.File
	members map[string]member
}

// member is a regular file's place in the archive, or a link to another member.
type member struct {
	offset, size int64
	link         string
}

// openArchive takes over file.
func openArchive(ctx context.Context, file *os.File) (files, error) {
	a := &archive{File: file, members: map[string]member{}}
	err := a.load(ctx)
	if err == nil {
		return a, nil
	}
	_ = a.Close()
	if _, isIO := errors.AsType[*fs.PathError](err); isIO || fault.From(err).Code != fault.Internal {
		return nil, err
	}
	return nil, fault.New(fault.Integrity, "%s is not a whole tar or tar.gz archive: %w", file.Name(), err).
		WithHint("write it again with `docker save`, or decompress it first")
}

func (a *archive) load(ctx context.Context) error {
	name := a.Name()
	if mediaTypeOf(a) == ocispec.MediaTypeImageLayerGzip {
		if err := a.decompress(ctx); err != nil {
			return err
		}
	}
	members := tar.NewReader(a.File)
	for range maxMembers + 1 {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := a.add(header); err != nil {
			return err
		}
	}
	return fault.New(fault.TooLarge, "%s has more than the limit of %d members", name, maxMembers)
}

// add records the member whose header has just been read.
func (a *archive) add(header *tar.Header) error {
	if len(header.Name)+len(header.Linkname) > maxMemberName {
		return nil
	}
	name := path.Join("/", header.Name)
	switch header.Typeflag {
	case tar.TypeReg:
		offset, err := a.Seek(0, io.SeekCurrent)
		a.members[name] = member{offset: offset, size: header.Size}
		return err
	case tar.TypeSymlink: // Docker's way to repeat a layer
		a.members[name] = member{link: path.Join(path.Dir(name), header.Linkname)}
	case tar.TypeLink:
		a.members[name] = member{link: path.Join("/", header.Linkname)}
	}
	return nil
}

// decompress swaps the file for a plain copy, since the table of contents comes
// last. The copy has no name, so not even a kill leaves it behind.
func (a *archive) decompress(ctx context.Context) error {
	compressed := a.File
	plain, err := os.CreateTemp("", "cap-archive-")
	if err != nil {
		return err
	}
	defer compressed.Close()
	a.File = plain
	if err := os.Remove(plain.Name()); err != nil {
		return err
	}
	content, err := gzip.NewReader(compressed)
	if err != nil {
		return err
	}
	if _, err := io.Copy(plain, fetch.Limit(interruptible{ctx, content}, maxImageSize, compressed.Name())); err != nil {
		return err
	}
	_, err = plain.Seek(0, io.SeekStart)
	return err
}

// member follows links, which can lead only to other members.
func (a *archive) member(name string) (*io.SectionReader, bool) {
	name = path.Join("/", name)
	for range maxLinks {
		found, ok := a.members[name]
		if found.link == "" {
			return io.NewSectionReader(a, found.offset, found.size), ok
		}
		name = found.link
	}
	return nil, false
}

func (a *archive) has(name string) bool {
	_, found := a.member(name)
	return found
}

func (a *archive) open(name string) (io.ReadCloser, error) {
	content, found := a.member(name)
	if !found {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(content), nil
}
