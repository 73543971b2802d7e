package grantfs

import (
	"io/fs"
	"os"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"
	"golang.org/x/sys/unix"
)

// file is an open file of a grant.
type file struct {
	host      *os.File
	at        place
	info      fs.FileInfo // as it was when opened
	appending bool
}

// byteOffset keeps go vet from taking wazero's Seek for a mistaken io.Seeker.
type byteOffset = int64

func counted(n int, err error) (int, wasi.Errno) { return max(n, 0), wasi.UnwrapOSError(err) }

func (f *file) Dev() (uint64, wasi.Errno)    { return sys.NewStat_t(f.info).Dev, 0 }
func (f *file) Ino() (sys.Inode, wasi.Errno) { return sys.NewStat_t(f.info).Ino, 0 }
func (f *file) IsDir() (bool, wasi.Errno)    { return f.info.IsDir(), 0 }
func (f *file) IsAppend() bool               { return f.appending }

func (f *file) Read(p []byte) (int, wasi.Errno)  { return counted(f.host.Read(p)) }
func (f *file) Write(p []byte) (int, wasi.Errno) { return counted(f.host.Write(p)) }

func (f *file) Pread(p []byte, offset int64) (int, wasi.Errno) {
	return counted(unix.Pread(int(f.host.Fd()), p, offset))
}

func (f *file) Pwrite(p []byte, offset int64) (int, wasi.Errno) {
	return counted(unix.Pwrite(int(f.host.Fd()), p, offset))
}

func (f *file) Readdir(int) ([]wasi.Dirent, wasi.Errno) { return nil, wasi.ENOTDIR }

func (f *file) Truncate(size int64) wasi.Errno { return errnoOf(f.host.Truncate(size)) }
func (f *file) Sync() wasi.Errno               { return errnoOf(f.host.Sync()) }
func (f *file) Datasync() wasi.Errno           { return f.Sync() }
func (f *file) Close() wasi.Errno              { return errnoOf(f.host.Close()) }

func (f *file) Seek(offset byteOffset, whence int) (int64, wasi.Errno) {
	position, err := f.host.Seek(offset, whence)
	return position, errnoOf(err)
}

func (f *file) Stat() (sys.Stat_t, wasi.Errno) {
	info, err := f.host.Stat()
	if err != nil {
		return sys.Stat_t{}, errnoOf(err)
	}
	return sys.NewStat_t(info), 0
}

func (f *file) SetAppend(enable bool) wasi.Errno {
	flags := 0
	if enable {
		flags = unix.O_APPEND
	}
	if _, err := unix.FcntlInt(f.host.Fd(), unix.F_SETFL, flags); err != nil {
		return errnoOf(err)
	}
	f.appending = enable
	return 0
}

func (f *file) Utimens(accessed, modified int64) wasi.Errno {
	if !f.at.writable() {
		return wasi.EROFS
	}
	return errnoOf(f.at.grant.Chtimes(f.at.name, timeOf(accessed), timeOf(modified)))
}
