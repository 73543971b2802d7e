package grantfs

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"
)

// listing holds the entries that other grants add to a folder.
type listing struct {
	entries []wasi.Dirent
	next    int
}

func (v *view) listing(folder place) listing {
	var added listing
	whole := view{grants: v.grants, base: "/"}
	for _, name := range v.grants.leadingToGrants(folder.guest) {
		stat, _ := whole.Stat(path.Join(folder.guest, name))
		added.entries = append(added.entries, wasi.Dirent{Name: name, Ino: stat.Ino, Type: stat.Mode.Type()})
	}
	return added
}

func (l *listing) take(n int) []wasi.Dirent {
	taken := l.entries[l.next:min(l.next+n, len(l.entries))]
	l.next += len(taken)
	return slices.Clone(taken)
}

func (l *listing) has(name string) bool {
	return slices.ContainsFunc(l.entries, func(e wasi.Dirent) bool { return e.Name == name })
}

// folder is an open folder of a grant.
type folder struct {
	*file
	listing
}

// Readdir gives fewer than n entries only at the end, as wazero requires.
func (f *folder) Readdir(n int) ([]wasi.Dirent, wasi.Errno) {
	entries := f.take(n)
	for len(entries) < n {
		infos, err := f.host.Readdir(n - len(entries))
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, errnoOf(err)
		}
		for _, info := range infos {
			if !f.has(info.Name()) {
				entries = append(entries, wasi.Dirent{Name: info.Name(), Ino: sys.NewStat_t(info).Ino, Type: info.Mode().Type()})
			}
		}
	}
	return entries, 0
}

// Seek is only ever asked to rewind.
func (f *folder) Seek(offset byteOffset, whence int) (int64, wasi.Errno) {
	f.next = 0
	return f.file.Seek(offset, whence)
}

// passage is a folder that exists only because a grant lies beneath it.
type passage struct {
	wasi.UnimplementedFile
	listing
}

func passageStat() sys.Stat_t { return sys.Stat_t{Mode: fs.ModeDir | 0o555, Nlink: 1} }

func (*passage) IsDir() (bool, wasi.Errno)      { return true, 0 }
func (*passage) Stat() (sys.Stat_t, wasi.Errno) { return passageStat(), 0 }

func (p *passage) Readdir(n int) ([]wasi.Dirent, wasi.Errno) { return p.take(n), 0 }

func (p *passage) Seek(byteOffset, int) (int64, wasi.Errno) {
	p.next = 0
	return 0, 0
}
