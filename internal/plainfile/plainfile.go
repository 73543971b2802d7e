package plainfile

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Open is os.OpenFile. A file that it creates is its owner's alone.
func Open(path string, flags int) (*os.File, error) {
	for {
		fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o600)
		switch err {
		case nil:
			return os.NewFile(uintptr(fd), path), nil
		case unix.EINTR:
		default:
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}
