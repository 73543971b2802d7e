package store

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/cespare/xxhash/v2"
)

// Entry is a file, folder or symlink of a tree, as it was written.
type Entry struct {
	Path   string // from the tree's root, which has no entry itself
	Mode   fs.FileMode
	Size   int64  // of a file
	Sum    uint64 // of a file, as CopySum gives it
	Target string // of a symlink
}

var copyBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// CopySum copies a file's content and sums it. The sum finds damage, not
// forgery: whoever can write to a tree can write to its inventory too.
func CopySum(to io.Writer, from io.Reader) (size int64, sum uint64, err error) {
	buffer := copyBuffers.Get().(*bufio.Writer)
	defer copyBuffers.Put(buffer)
	hash := xxhash.New()
	buffer.Reset(io.MultiWriter(to, hash))
	size, err = buffer.ReadFrom(from) // it gathers an inflater's short reads into large writes
	err = cmp.Or(err, buffer.Flush())
	return size, hash.Sum64(), err
}

func writeInventory(dir string, label Label, entries []Entry) error {
	labelJSON, err := json.Marshal(label)
	if err != nil {
		return err
	}
	var inventory bytes.Buffer
	if err := gob.NewEncoder(&inventory).Encode(entries); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, labelName), labelJSON, 0o600); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, inventoryName), inventory.Bytes(), 0o600)
}

func readLabel(dir string) (label Label, err error) {
	encoded, err := os.ReadFile(filepath.Join(dir, labelName))
	if err == nil {
		err = json.Unmarshal(encoded, &label)
	}
	return label, err
}

func readInventory(dir string) (entries []Entry, err error) {
	encoded, err := os.ReadFile(filepath.Join(dir, inventoryName))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&entries)
	}
	return entries, err
}

// A checker compares trees with their inventories. It reads a file that several
// of them share only once.
type checker struct{ sums sync.Map }

// tree describes the first damage that it finds. It fails only if ctx ends.
func (c *checker) tree(ctx context.Context, dir string) (damage string, err error) {
	if err := c.compareAll(ctx, dir); err != nil {
		return err.Error(), context.Cause(ctx)
	}
	return "", nil
}

// compareAll passes over what the modes in the tree hide from its owner.
func (c *checker) compareAll(ctx context.Context, dir string) error {
	_, labelErr := readLabel(dir)
	entries, err := readInventory(dir)
	if labelErr != nil || err != nil {
		return errors.New("its inventory cannot be read")
	}
	root := filepath.Join(dir, filesName)
	listed := map[string]bool{root: true}
	for _, want := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		path := filepath.Join(root, want.Path)
		listed[path] = true
		if err := c.compare(path, want); err != nil && !errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("%q: %w", want.Path, err)
		}
	}
	return filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		switch {
		case !listed[path]:
			return fmt.Errorf("%q was added", path[len(root)+1:])
		case path != root && errors.Is(err, fs.ErrPermission):
			return nil
		}
		return err
	})
}

func (c *checker) compare(path string, want Entry) error {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return errors.Unwrap(err)
	case info.Mode().Type() != want.Mode.Type():
		return errors.New("its type has changed")
	case want.Mode&fs.ModeSymlink != 0:
		if target, _ := os.Readlink(path); target != want.Target {
			return errors.New("its target has changed")
		}
	case info.Mode() != want.Mode:
		return fmt.Errorf("its mode is %v, not %v", info.Mode(), want.Mode)
	case want.Mode.IsRegular():
		if info.Size() != want.Size {
			return errors.New("its size has changed")
		}
		sum, err := c.sum(path, info)
		if err == nil && sum != want.Sum {
			return errors.New("its content has changed")
		}
		return errors.Unwrap(err)
	}
	return nil
}

func (c *checker) sum(path string, info fs.FileInfo) (uint64, error) {
	// An inode's number can be reused while a check runs, hardly with the same size and time.
	id := [3]int64{int64(statOf(info).Ino), info.Size(), info.ModTime().UnixNano()}
	if sum, known := c.sums.Load(id); known {
		return sum.(uint64), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	_, sum, err := CopySum(io.Discard, file)
	if err == nil {
		c.sums.Store(id, sum)
	}
	return sum, err
}

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }
