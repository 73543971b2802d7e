package rootfs

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/internal/wheel"
	"github.com/capbroker/capbroker/workload"
)

// installedName is the folder of a layer's tree that a wheel is installed in.
const installedName = "installed"

func (b builder) unpackWheel(ctx context.Context, dir string, archive *os.File, layer workload.Layer) (result unpacked, err error) {
	root := filepath.Join(dir, installedName)
	if err := os.Mkdir(root, 0o700); err != nil {
		return result, err
	}
	if err := wheel.Install(archive, root, layer.Prefix, layer.Python); err != nil {
		return result, err
	}
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		result.changes = append(result.changes, &change{Entry: store.Entry{Path: inRoot(path[len(root):])}})
		return err
	})
	if err != nil {
		return result, err
	}
	group, ctx := errgroup.WithContext(ctx)
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		group.Go(func() (err error) {
			for i := first; i < len(result.changes) && err == nil; i += workers {
				if err = context.Cause(ctx); err == nil {
					err = b.adopt(dir, result.changes[i])
				}
			}
			return err
		})
	}
	return result, group.Wait()
}

// adopt describes an installed file or folder, and gives a file to the guest.
func (b builder) adopt(dir string, c *change) error {
	c.Body = filepath.Join(installedName, c.Path)
	file, err := os.Open(filepath.Join(dir, c.Body))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	c.Mode, c.Time = info.Mode(), timestampOf(info.ModTime())
	if info.IsDir() {
		return nil
	}
	if c.Size, c.Sum, err = store.CopySum(io.Discard, file); err != nil {
		return err
	}
	return chown(file, b.uid, b.gid)
}
