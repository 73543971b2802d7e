package rootfs

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/internal/store/readahead"
)

const (
	whiteoutPrefix = ".wh."
	// markerPrefix starts the opaque marker, and the names that AUFS kept for itself.
	markerPrefix = ".wh..wh."
	opaqueMarker = ".wh..wh..opq"
)

func (b builder) unpackTar(ctx context.Context, onto *shelves, archive *os.File) ([]*change, error) {
	info, err := archive.Stat()
	if err != nil {
		return nil, err
	}
	plain, err := decompress(store.ReadOnce(archive))
	if err != nil {
		return nil, unreadable(err)
	}
	defer plain.Close()
	limit := b.limits.expansion(info.Size())
	stream := readahead.New(&boundedReader{ctx: ctx, source: plain, limit: limit})
	defer stream.Close()
	files := newBodies(ctx, onto)
	changes, err := readTar(stream, files, b.limits, limit)
	if err == nil {
		_, err = io.Copy(io.Discard, stream) // the compression's own checksum is at its end
	}
	writeErr := files.finish()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := cmp.Or(writeErr, unreadable(err)); err != nil {
		return nil, err
	}
	return changes, b.batch.charge(b.limits, info.Size(), changes)
}

// decompress goes by the first bytes, as Docker does: media types are often wrong.
func decompress(archive io.Reader) (io.ReadCloser, error) {
	r := bufio.NewReaderSize(archive, 128<<10)
	start, _ := r.Peek(4) // a short or failing archive fails again when it is read
	switch {
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b, 0x08}):
		return gzip.NewReader(r)
	case bytes.Equal(start, []byte{0x28, 0xb5, 0x2f, 0xfd}),
		len(start) == 4 && start[0]&0xf0 == 0x50 && bytes.Equal(start[1:], []byte{0x2a, 0x4d, 0x18}): // a skippable frame
		decoder, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderLowmem(false))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

// unreadable blames the archive for every error but those of the host.
func unreadable(err error) error {
	_, fromHost := errors.AsType[*fs.PathError](err)
	_, described := errors.AsType[*fault.Error](err)
	switch {
	case err == nil || fromHost || described:
		return err
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return tooLarge("its zstd window is over %d MiB", maxZstdWindow>>20)
	}
	return malformed("it is not a whole tar archive, plain, gzip or zstd: %w", err)
}

// boundedReader also bounds what no header declares: padding and extended headers.
type boundedReader struct {
	ctx         context.Context
	source      io.Reader
	read, limit int64
}

func (r *boundedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.source.Read(p)
	if r.read += int64(n); r.read > r.limit {
		return n, expandsPast(r.limit)
	}
	return n, err
}

func expandsPast(limit int64) error {
	return tooLarge("it expands to over %d bytes, the limit for a layer of its size", limit)
}

func readTar(stream io.Reader, files *bodies, left limits, byteLimit int64) (changes []*change, err error) {
	archive := tar.NewReader(stream)
	for bytesLeft := byteLimit; ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return changes, nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return nil, err
		}
		if err := left.admit(1, len(header.Name)+len(header.Linkname)); err != nil {
			return nil, err
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		c, err := changeOf(header)
		if err != nil {
			return nil, err
		}
		if c.Action == create && c.Mode.IsRegular() {
			// A sparse file is larger than the stream that holds it.
			if bytesLeft -= header.Size; bytesLeft < 0 {
				return nil, expandsPast(byteLimit)
			}
			if err := files.add(&c, header.Size, archive); err != nil {
				return nil, err
			}
		}
		changes = append(changes, &c)
	}
}

// inRoot cleans a name as a chroot would: ".." stops at the root, which is "".
func inRoot(name string) string { return path.Clean("/" + name)[1:] }

func changeOf(header *tar.Header) (c change, err error) {
	c.Path, c.Time = inRoot(header.Name), timestampOf(header.ModTime)
	c.Mode = header.FileInfo().Mode() & (fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky)
	if len(c.Path) > maxPathBytes || len(header.Linkname) > maxTargetBytes {
		return c, tooLarge("the path or target of %.80q is too long", header.Name)
	}
	dir, name := path.Split(c.Path)
	if name == opaqueMarker {
		c.Action, c.Path = opaque, inRoot(dir)
		return c, nil
	}
	if hidden, ok := strings.CutPrefix(name, whiteoutPrefix); ok {
		c.Action, c.Path = whiteout, dir+hidden
		return c, nil
	}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
	case tar.TypeDir:
		c.Mode |= fs.ModeDir
	case tar.TypeSymlink:
		c.Mode, c.Target = fs.ModeSymlink|fs.ModePerm, header.Linkname
		if c.Target == "" {
			return c, malformed("the symlink %q has no target", c.Path)
		}
	case tar.TypeLink:
		c.Action, c.Target = hardLink, inRoot(header.Linkname)
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		// A FIFO works on a read-only mount, and would join all the guests that share the root.
		c.Action = omit
	default:
		return c, malformed("%q is of the unknown type %q", c.Path, header.Typeflag)
	}
	return c, nil
}
