package capture

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// File is a link if Link is set, a copy of the host's file From if that is
// set, and otherwise holds Data.
type File struct {
	Link, From string
	Data       []byte
}

// Files are the files of one layer, by absolute guest path. Folders are implied.
type Files map[string]File

// AddTree adds what is under the host folder from, as the guest folder to. A
// link to a file becomes a copy of it; other links and special files are left
// out. So is whatever skip accepts, given its path below from.
func (f Files) AddTree(to, from string, skip func(name string) bool) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("list %s: %w", from, err)
		}
		source := filepath.Join(from, name)
		switch {
		case name != "." && skip(name):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink && IsFile(source):
			f[path.Join(to, name)] = File{From: source}
		}
		return nil
	})
}

// IsFile reports whether the host's path leads to a regular file.
func IsFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

var tarBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// Tar streams the files as a plain layer. The caller closes it.
func (f Files) Tar() io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		// Large writes spare the reader a system call for each header.
		buffered := tarBuffers.Get().(*bufio.Writer)
		defer tarBuffers.Put(buffered)
		buffered.Reset(writer)
		writer.CloseWithError(errors.Join(f.write(buffered), buffered.Flush()))
	}()
	return reader
}

func (f Files) write(w io.Writer) error {
	archive := tar.NewWriter(w)
	var buffer []byte
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if buffer == nil && f[name].From != "" {
			buffer = make([]byte, 256<<10)
		}
		header := &tar.Header{Name: strings.TrimPrefix(name, "/"), Mode: 0o644, ModTime: time.Unix(0, 0)}
		if err := f[name].write(archive, header, buffer); err != nil {
			return fmt.Errorf("archive %s: %w", name, err)
		}
	}
	return archive.Close()
}

func (f File) write(archive *tar.Writer, header *tar.Header, buffer []byte) error {
	if f.From == "" {
		if header.Size = int64(len(f.Data)); f.Link != "" {
			header.Typeflag, header.Linkname, header.Mode = tar.TypeSymlink, f.Link, 0o777
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := archive.Write(f.Data)
		return err
	}
	source, err := os.Open(f.From)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if header.Size = info.Size(); info.Mode()&0o111 != 0 {
		header.Mode = 0o755
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	// Without the wrapper, the file's WriteTo allocates a buffer of its own.
	_, err = io.CopyBuffer(archive, struct{ io.Reader }{source}, buffer)
	return err
}
