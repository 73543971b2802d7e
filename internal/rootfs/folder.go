package rootfs

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/store"
)

// A folder is a directory that is being filled. What its methods write is new
// and has a single name, so no symlink and no shared file is ever written through.
type folder struct {
	file     *os.File
	fd       int
	uid, gid int
}

func (b builder) openFolder(path string) (folder, error) {
	return folder{fd: unix.AT_FDCWD, uid: b.uid, gid: b.gid}.enter(path)
}

func (f folder) close() { f.file.Close() }

// do repeats a system call that a signal has interrupted, as package os does.
func do(op, name string, call func() error) error {
	for {
		switch err := call(); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EINTR):
			return &fs.PathError{Op: op, Path: name, Err: err}
		}
	}
}

func (f folder) open(name string, flags int) (*os.File, error) {
	var fd int
	err := do("open", name, func() (err error) {
		fd, err = unix.Openat(f.fd, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
		return err
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func (f folder) enter(name string) (folder, error) {
	file, err := f.open(name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return folder{}, err
	}
	return folder{file, int(file.Fd()), f.uid, f.gid}, nil
}

func (f folder) mkdir(name string) (folder, error) {
	if err := do("mkdir", name, func() error { return unix.Mkdirat(f.fd, name, 0o700) }); err != nil {
		return folder{}, err
	}
	return f.enter(name)
}

// seal comes last, as filling a folder changes its time and may need a wider mode.
func (f folder) seal(mode fs.FileMode, at timestamp) error {
	if err := f.setTime(".", at); err != nil {
		return err
	}
	return f.handOver(f.file, mode)
}

// handOver sets the mode second, because a change of owner clears set-id bits.
func (f folder) handOver(file *os.File, mode fs.FileMode) error {
	if err := chown(file, f.uid, f.gid); err != nil {
		return err
	}
	return file.Chmod(mode)
}

func chown(file *os.File, uid, gid int) error {
	if err := file.Chown(uid, gid); err != nil {
		return fault.New(fault.Backend, "files cannot be given to the guest's user %d:%d: %w", uid, gid, errors.Unwrap(err)).
			WithHint("put CAP_HOME on a local file system, or run cap as an ordinary user")
	}
	return nil
}

func (f folder) setTime(name string, at timestamp) error {
	times := []unix.Timespec{unix.Timespec(at), unix.Timespec(at)}
	return do("utimes", name, func() error { return unix.UtimesNanoAt(f.fd, name, times, unix.AT_SYMLINK_NOFOLLOW) })
}

func (f folder) writeFile(name string, mode fs.FileMode, at timestamp, content io.Reader) (entry store.Entry, err error) {
	file, err := f.open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return entry, err
	}
	defer file.Close()
	entry = store.Entry{Path: name, Mode: mode}
	if entry.Size, entry.Sum, err = store.CopySum(file, content); err != nil {
		return entry, err
	}
	// The store cannot check after a power cut what its owner cannot read.
	if mode&0o400 == 0 && mode&0o100 != 0 {
		if err := file.Sync(); err != nil {
			return entry, err
		}
	}
	if err := f.handOver(file, mode); err != nil {
		return entry, err
	}
	if err := f.setTime(name, at); err != nil {
		return entry, err
	}
	return entry, file.Close()
}

func (f folder) symlink(name, target string, at timestamp) error {
	if err := do("symlink", name, func() error { return unix.Symlinkat(target, f.fd, name) }); err != nil {
		return err
	}
	err := do("chown", name, func() error { return unix.Fchownat(f.fd, name, f.uid, f.gid, unix.AT_SYMLINK_NOFOLLOW) })
	if err != nil {
		return err
	}
	return f.setTime(name, at)
}

// link gives a body, which is a path that unpacking chose, a name here.
func (f folder) link(name string, layer folder, body string) error {
	return do("link", name, func() error { return unix.Linkat(layer.fd, body, f.fd, name, 0) })
}
