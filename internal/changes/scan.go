package changes

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/authority"
)

const maxScanners = 8

// A scan fills a snapshot, a folder at a time on each core.
type scan struct {
	Snapshot
	mu      sync.Mutex // guards files
	helpers errgroup.Group
}

func take(mounts []authority.Mount, only string, expected int) Snapshot {
	s := scan{Snapshot: Snapshot{mounts: mounts, only: only, files: make(map[string]state, expected)}}
	s.helpers.SetLimit(min(runtime.GOMAXPROCS(0), maxScanners))
	for _, mount := range mounts {
		if mount.Writable {
			s.add(unix.AT_FDCWD, mount.Host, mount.Host, mount.Guest, false)
			_ = s.helpers.Wait() // none fails; a later mount's paths go over this one's
		}
	}
	return s.Snapshot
}

// add records a name of an open folder, and all beneath it, which it may leave to a
// helper if share is set. It says whether the name could be seen, or is gone.
func (s *scan) add(parent int, name, host, guest string, share bool) (known bool) {
	var stat unix.Stat_t
	if err := unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	file := state{host: host, inode: stat.Ino, mode: uint32(stat.Mode)} //nolint:unconvert // narrower on macOS
	if file.kind = kind(file.mode); file.kind == "folder" {
		s.addFolder(guest, file, stat.Ctim.Nano(), share)
		return true
	}
	file.size, file.changed = stat.Size, stat.Ctim.Nano()
	s.record(guest, file)
	return true
}

func (s *scan) addFolder(guest string, folder state, changed int64, share bool) {
	read := func() error {
		if !s.addContent(folder.host, guest) {
			folder.unreadable, folder.changed = true, changed
		}
		s.record(guest, folder)
		return nil
	}
	if !share || !s.helpers.TryGo(read) {
		_ = read()
	}
}

func (s *scan) record(guest string, file state) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[guest] = file
}

// addContent opens a folder by its whole path, whose longest length bounds the depth.
func (s *scan) addContent(host, guest string) (known bool) {
	guest = strings.TrimSuffix(guest, "/") + "/"
	if s.only != "" {
		rest, leadsThere := strings.CutPrefix(s.only, guest)
		name, _, _ := strings.Cut(rest, "/")
		return !leadsThere || s.add(unix.AT_FDCWD, host+"/"+name, host+"/"+name, guest+name, false)
	}
	folder, err := os.OpenFile(host, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	entries, err := folder.ReadDir(-1)
	known = err == nil
	var folders []string
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() {
			folders = append(folders, name)
		} else {
			known = s.add(int(folder.Fd()), name, host+"/"+name, guest+name, false) && known
		}
	}
	folder.Close() // so that depth takes no descriptors
	for i, name := range folders {
		known = s.add(unix.AT_FDCWD, host+"/"+name, host+"/"+name, guest+name, i < len(folders)-1) && known
	}
	return known
}

func kind(mode uint32) string {
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return "file"
	case unix.S_IFDIR:
		return "folder"
	case unix.S_IFLNK:
		return "symlink"
	}
	return "other"
}
