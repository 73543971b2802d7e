package home

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/fault"
)

// OpenExactly opens a folder by a path that Resolve gave. It refuses a symlink
// that has since been put anywhere in that path.
func OpenExactly(path string) (*os.Root, error) {
	fd, err := openWithoutLinks(path)
	if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return nil, Replaced(path)
	} else if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	exact := os.NewFile(uintptr(fd), path)
	defer exact.Close()
	seen, err := exact.Stat()
	if err != nil {
		return nil, err
	}
	// An os.Root cannot be made from a descriptor.
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	return Confirm(root, seen)
}

// Confirm returns a folder that was just opened if it is the one that was seen,
// and otherwise closes it.
func Confirm(opened *os.Root, seen fs.FileInfo) (*os.Root, error) {
	if now, err := opened.Stat("."); err != nil || !os.SameFile(seen, now) {
		opened.Close()
		return nil, cmp.Or(err, Replaced(opened.Name()))
	}
	return opened, nil
}

// Replaced is the error for a file that is not the one that was seen a moment before.
func Replaced(path string) error {
	return fault.New(fault.Conflict, "%s was replaced while it was being opened", path)
}
