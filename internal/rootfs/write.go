package rootfs

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/internal/store"
)

// A writer puts a model on the disk, a folder at a time on each core.
type writer struct {
	ctx   context.Context
	group *errgroup.Group
	root  folder

	mu      sync.Mutex
	written []store.Entry
	copies  map[*change]string
}

func (b builder) write(ctx context.Context, dir string, root *node) ([]store.Entry, error) {
	into, err := b.openFolder(dir)
	if err != nil {
		return nil, err
	}
	defer into.close()
	w := &writer{root: into, copies: map[*change]string{}}
	w.group, w.ctx = errgroup.WithContext(ctx)
	w.group.SetLimit(runtime.GOMAXPROCS(0))
	w.group.Go(func() error { return w.fill(into, "", root) })
	err = w.group.Wait()
	return w.written, err
}

// fill writes and seals a folder. Its path is empty or ends in a slash.
func (w *writer) fill(into folder, path string, dir *node) error {
	written := make([]store.Entry, 0, len(dir.children))
	for name, n := range dir.children {
		if n.Action == omit || strings.HasPrefix(name, markerPrefix) {
			continue
		}
		entry, err := n.Entry, context.Cause(w.ctx)
		switch {
		case err != nil:
		case n.isFolder():
			err = w.subfolder(into, path, name, n)
		case n.isSymlink():
			err = into.symlink(name, n.Target, n.Time)
		case n.text != "":
			entry, err = into.writeFile(name, n.Mode, n.Time, strings.NewReader(n.text))
		default:
			err = w.link(into, path, name, n)
		}
		if err != nil {
			return err
		}
		entry.Path = path + name
		written = append(written, entry)
	}
	w.mu.Lock()
	w.written = append(w.written, written...)
	w.mu.Unlock()
	return into.seal(dir.Mode, dir.Time)
}

func (w *writer) subfolder(parent folder, path, name string, dir *node) error {
	into, err := parent.mkdir(name)
	if err != nil {
		return err
	}
	fill := func() error {
		defer into.close()
		return w.fill(into, path+name+"/", dir)
	}
	if w.group.TryGo(fill) {
		return nil
	}
	return fill()
}

func (w *writer) link(into folder, path, name string, file *node) error {
	err := into.link(name, file.from, file.Body)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return damaged(err)
	case errors.Is(err, unix.EMLINK):
		return w.linkToCopy(into, path, name, file)
	}
	return err
}

// linkToCopy is for a body that has all the links that the file system allows.
// On ext4 busybox, with its 400 names, gets there in 160 roots.
func (w *writer) linkToCopy(into folder, path, name string, file *node) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if earlier, ok := w.copies[file.change]; ok && into.link(name, w.root, earlier) == nil {
		return nil
	}
	body, err := file.from.open(file.Body, unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer body.Close()
	w.copies[file.change] = path + name
	_, err = into.writeFile(name, file.Mode, file.Time, body)
	return err
}
