package grantfs

import (
	"io/fs"
	"os"
	"strings"
	"syscall"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
)

const changing = wasi.O_WRONLY | wasi.O_RDWR | wasi.O_CREAT | wasi.O_TRUNC

func (v *view) OpenFile(name string, flag wasi.Oflag, _ fs.FileMode) (wasi.File, wasi.Errno) {
	at := v.locate(name)
	if flag&changing != 0 && !at.writable() {
		return nil, wasi.EROFS
	}
	if strings.HasSuffix(name, "/") {
		if flag&changing != 0 {
			return nil, wasi.EISDIR
		}
		flag |= wasi.O_DIRECTORY
	}
	// os.Root follows a last symlink whatever the flags say.
	if flag&(wasi.O_NOFOLLOW|wasi.O_EXCL) == wasi.O_NOFOLLOW {
		if stat, _ := v.Lstat(name); stat.Mode&fs.ModeSymlink != 0 {
			return nil, wasi.ELOOP
		}
	}
	opened, errno := v.openOnHost(at, flag)
	if errno == wasi.ENOENT && v.grants.leadingToGrants(at.guest) != nil {
		return &passage{listing: v.listing(at)}, 0
	}
	return opened, errno
}

func (v *view) openOnHost(at place, flag wasi.Oflag) (wasi.File, wasi.Errno) {
	if at.grant == nil {
		return nil, wasi.ENOENT
	}
	host, err := at.grant.OpenFile(at.name, hostFlags(flag), 0o666)
	if err != nil {
		return nil, errnoOf(err)
	}
	info, err := vet(host, flag)
	if err != nil {
		_ = host.Close()
		return nil, errnoOf(err)
	}
	opened := &file{host: host, at: at, info: info, appending: flag&wasi.O_APPEND != 0}
	if info.IsDir() {
		return &folder{file: opened, listing: v.listing(at)}, 0
	}
	return opened, 0
}

// vet looks at what was really opened, and only then truncates it.
func vet(host *os.File, flag wasi.Oflag) (fs.FileInfo, error) {
	info, err := host.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.IsDir() && !info.Mode().IsRegular(): // a device or a pipe leads out of the grant
		return nil, syscall.EACCES
	case flag&changing != 0 && info.Mode()&setID != 0: // root's writes leave those bits on
		return nil, syscall.EPERM
	case flag&wasi.O_TRUNC != 0 && info.Size() > 0:
		return info, host.Truncate(0)
	}
	return info, nil
}

func hostFlags(flag wasi.Oflag) int {
	host := syscall.O_NONBLOCK | syscall.O_NOCTTY // so that opening a pipe or a terminal does nothing
	for _, pair := range [...]struct {
		guest wasi.Oflag
		host  int
	}{
		{wasi.O_WRONLY, os.O_WRONLY},
		{wasi.O_RDWR, os.O_RDWR},
		{wasi.O_APPEND, os.O_APPEND},
		{wasi.O_CREAT, os.O_CREATE},
		{wasi.O_EXCL, os.O_EXCL},
		{wasi.O_DIRECTORY, syscall.O_DIRECTORY},
		{wasi.O_SYNC | wasi.O_DSYNC | wasi.O_RSYNC, os.O_SYNC},
	} {
		if flag&pair.guest != 0 {
			host |= pair.host
		}
	}
	return host
}
