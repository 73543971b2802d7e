package grantfs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"
)

const setID = fs.ModeSetuid | fs.ModeSetgid

// view is the tree as seen from one preopened folder. wazero has already
// refused any path that climbs out of it by "..".
type view struct {
	wasi.UnimplementedFS // WASI has no chmod
	grants               tree
	base                 string
}

func (v *view) locate(name string) place { return v.grants.locate(path.Join(v.base, name)) }

// errnoOf reports os.Root's refusal to leave its folder, which has no errno, as EPERM.
func errnoOf(err error) wasi.Errno {
	if err == nil {
		return 0
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return wasi.UnwrapOSError(errno)
	}
	return wasi.EPERM
}

func (p place) writable() bool { return p.grant != nil && p.grant.Writable }

// changeEntry runs an operation that adds or removes a name, where that is allowed.
func (p place) changeEntry(change func(root *os.Root) error) wasi.Errno {
	switch {
	case !p.writable():
		return wasi.EROFS
	case p.name == ".":
		return wasi.EPERM
	case p.grant.folder == nil:
		return wasi.ENOTDIR
	}
	return errnoOf(change(p.grant.folder))
}

func (v *view) stat(name string, how func(content, string) (fs.FileInfo, error)) (sys.Stat_t, wasi.Errno) {
	at := v.locate(name)
	var info fs.FileInfo
	err := error(syscall.ENOENT)
	if at.grant != nil {
		info, err = how(at.grant, at.name)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && v.grants.leadingToGrants(at.guest) != nil:
		return passageStat(), 0
	case err != nil:
		return sys.Stat_t{}, errnoOf(err)
	case strings.HasSuffix(name, "/") && !info.IsDir():
		return sys.Stat_t{}, wasi.ENOTDIR
	}
	return sys.NewStat_t(info), 0
}

func (v *view) Stat(name string) (sys.Stat_t, wasi.Errno) { return v.stat(name, content.Stat) }

func (v *view) Lstat(name string) (sys.Stat_t, wasi.Errno) {
	if strings.HasSuffix(name, "/") {
		return v.Stat(name)
	}
	return v.stat(name, content.Lstat)
}

func (v *view) Readlink(name string) (string, wasi.Errno) {
	at := v.locate(name)
	if at.grant == nil {
		return "", wasi.ENOENT
	}
	target, err := at.grant.Readlink(at.name)
	return target, errnoOf(err)
}

func (v *view) Mkdir(name string, _ fs.FileMode) wasi.Errno {
	if _, errno := v.Lstat(name); errno == 0 {
		return wasi.EEXIST
	}
	at := v.locate(name)
	return at.changeEntry(func(root *os.Root) error { return root.Mkdir(at.name, 0o777) })
}

func (v *view) Rmdir(name string) wasi.Errno  { return v.remove(name, true, syscall.ENOTDIR) }
func (v *view) Unlink(name string) wasi.Errno { return v.remove(name, false, syscall.EISDIR) }

func (v *view) remove(name string, folder bool, wrongKind error) wasi.Errno {
	at := v.locate(name)
	return at.changeEntry(func(root *os.Root) error {
		if info, err := root.Lstat(at.name); err == nil && info.IsDir() != folder {
			return wrongKind
		}
		return root.Remove(at.name)
	})
}

func (v *view) Rename(from, to string) wasi.Errno { return v.relink(from, to, (*os.Root).Rename) }

func (v *view) Link(from, to string) wasi.Errno {
	if stat, _ := v.Lstat(from); stat.Mode&setID != 0 {
		return wasi.EPERM
	}
	return v.relink(from, to, (*os.Root).Link)
}

func (v *view) relink(from, to string, how func(root *os.Root, from, to string) error) wasi.Errno {
	source, target := v.locate(from), v.locate(to)
	return target.changeEntry(func(root *os.Root) error {
		if source.grant != target.grant {
			return syscall.ENOSYS // as wazero answers between two preopened folders
		}
		return how(root, source.name, target.name)
	})
}

// Symlink does not make a link that points out of the grant: the guest could
// not follow it, but a program on the host would.
func (v *view) Symlink(target, name string) wasi.Errno {
	at := v.locate(name)
	return at.changeEntry(func(root *os.Root) error {
		if path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(at.name), target)) {
			return syscall.EPERM
		}
		return root.Symlink(target, at.name)
	})
}

func (v *view) Utimens(name string, accessed, modified int64) wasi.Errno {
	at := v.locate(name)
	if !at.writable() {
		return wasi.EROFS
	}
	return errnoOf(at.grant.Chtimes(at.name, timeOf(accessed), timeOf(modified)))
}

func timeOf(nanoseconds int64) time.Time {
	if nanoseconds == wasi.UTIME_OMIT {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}
