package oci

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/capbroker/capbroker/fault"
)

// files is a folder or an archive. It is safe for concurrent use.
type files interface {
	// open fails with fs.ErrNotExist for a name that is not there.
	open(name string) (io.ReadCloser, error)
	io.Closer
}

func openFiles(ctx context.Context, path string) (files, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return folder(path), nil
	}
	file, err := openRegular(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.NotFound, "%s does not exist", path).
			WithHint("name an OCI layout folder, or an archive from `docker save`")
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "%w", err)
	}
	return openArchive(ctx, file)
}

// openRegular refuses a pipe or a device, which could block for ever.
func openRegular(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	}
	return file, nil
}

// folder follows symlinks, which Bazel makes of every blob. What they lead to
// is used only if it has the right digest.
type folder string

func (f folder) open(name string) (io.ReadCloser, error) {
	return openRegular(filepath.Join(string(f), name))
}

func (folder) Close() error { return nil }

// interruptible lets a context end a long read of a file.
type interruptible struct {
	ctx context.Context
	io.ReadCloser
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.ReadCloser.Read(p)
}
