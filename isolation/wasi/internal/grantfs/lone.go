package grantfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tetratelabs/wazero/sys"
	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/internal/home"
)

// content is what can be done in any grant. Only in a folder can names change.
type content interface {
	OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
	Chtimes(name string, accessed, modified time.Time) error
}

// loneFile is a granted file. Whoever can write in its folder can put something
// else in its place, and os.Root would follow a link from there to any neighbour.
type loneFile struct {
	root    *os.Root
	folder  *os.File
	name    string
	granted fs.FileInfo
}

func openLoneFile(path string, granted fs.FileInfo) (*loneFile, error) {
	parent, name := filepath.Split(path)
	root, err := home.OpenExactly(parent)
	if err != nil {
		return nil, err
	}
	folder, err := root.Open(".")
	return &loneFile{root, folder, name, granted}, err
}

// confirm looks at the type too, as a link can be given a removed file's number.
func (f *loneFile) confirm(found fs.FileInfo, err error) (fs.FileInfo, error) {
	if err == nil && (!os.SameFile(found, f.granted) || found.Mode().Type() != f.granted.Mode().Type()) {
		return nil, syscall.EPERM
	}
	return found, err
}

func (f *loneFile) Lstat(name string) (fs.FileInfo, error) {
	if name != "." {
		return nil, syscall.ENOTDIR
	}
	return f.confirm(f.root.Lstat(f.name))
}

func (f *loneFile) Stat(name string) (fs.FileInfo, error) { return f.Lstat(name) }

func (f *loneFile) Readlink(name string) (string, error) {
	if _, err := f.Lstat(name); err != nil {
		return "", err
	}
	return "", syscall.EINVAL
}

func (f *loneFile) OpenFile(name string, flag int, _ fs.FileMode) (*os.File, error) {
	if _, err := f.Lstat(name); err != nil {
		return nil, err
	}
	if flag&os.O_CREATE != 0 && flag&os.O_EXCL != 0 {
		return nil, syscall.EEXIST
	}
	fd, err := unix.Openat(int(f.folder.Fd()), f.name, flag&^(os.O_CREATE|os.O_EXCL)|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	opened := os.NewFile(uintptr(fd), f.name)
	if _, err := f.confirm(opened.Stat()); err != nil {
		_ = opened.Close()
		return nil, err
	}
	return opened, nil
}

func (f *loneFile) Chtimes(name string, accessed, modified time.Time) error {
	info, err := f.Lstat(name)
	if err != nil {
		return err
	}
	kept := sys.NewStat_t(info)
	times := []unix.Timespec{unix.NsecToTimespec(kept.Atim), unix.NsecToTimespec(kept.Mtim)}
	for i, at := range []time.Time{accessed, modified} {
		if !at.IsZero() {
			times[i] = unix.NsecToTimespec(at.UnixNano())
		}
	}
	return unix.UtimesNanoAt(int(f.folder.Fd()), f.name, times, unix.AT_SYMLINK_NOFOLLOW)
}
