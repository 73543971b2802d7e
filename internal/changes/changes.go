package changes

import (
	"cmp"
	"io"
	"os"
	"path"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/observe"
)

const (
	// MostListed bounds a receipt's list of changes.
	MostListed = 1000
	// mostHashed bounds the work that a guest can cause with sparse files.
	mostHashed = 8 << 30
	// clockTick is the coarsest step of the kernel's clock for file times.
	clockTick = 10 * time.Millisecond
)

// Snapshot is the state of the writable grants at one time.
type Snapshot struct {
	mounts []authority.Mount
	only   string
	files  map[string]state // by guest path
}

// state differs after any write: a guest can set a file's mtime, but not its ctime.
type state struct {
	host    string
	kind    string
	inode   uint64
	mode    uint32
	size    int64
	changed int64
	// unreadable is for a folder whose content could not all be seen.
	unreadable bool
}

// Before takes the snapshot that Changes compares with. If only is a guest path,
// nothing is looked at but that and the folders on the way to it.
func Before(mounts []authority.Mount, only string) Snapshot {
	snapshot := take(mounts, only, 0)
	var newest int64
	for _, file := range snapshot.files {
		newest = max(newest, file.changed)
	}
	// A write within the same tick as the last one would leave the same ctime.
	time.Sleep(min(clockTick, clockTick-time.Since(time.Unix(0, newest))))
	return snapshot
}

// Changes lists the differences since the snapshot, in order of path, and counts
// those past MostListed.
func (s Snapshot) Changes() (listed []observe.FileChange, omitted int) {
	before, after := s, take(s.mounts, s.only, len(s.files))
	var differing []string
	for guest, now := range after.files {
		if now != before.files[guest] {
			differing = append(differing, guest)
		}
	}
	for guest := range before.files {
		if _, exists := after.files[guest]; !exists {
			differing = append(differing, guest)
		}
	}
	slices.Sort(differing)
	allowance := int64(mostHashed)
	for _, guest := range differing {
		old, existed := before.files[guest]
		now, exists := after.files[guest]
		if !exists && after.hides(guest) || !existed && before.hides(guest) {
			continue
		}
		if len(listed) == MostListed {
			omitted++
			continue
		}
		change := observe.FileChange{Path: guest, Change: "modified", Type: cmp.Or(now.kind, old.kind), Size: now.size}
		switch {
		case now.unreadable || old.unreadable && exists:
			change.Change = "unreadable"
		case !existed:
			change.Change = "created"
		case !exists:
			change.Change = "deleted"
		}
		if now.size <= allowance {
			allowance -= now.size
			change.Digest = now.digest()
		}
		listed = append(listed, change)
	}
	return listed, omitted
}

// hides reports whether a path lies in a folder that could not be read.
func (s Snapshot) hides(guest string) bool {
	return guest != "/" && (s.files[path.Dir(guest)].unreadable || s.hides(path.Dir(guest)))
}

// digest is empty for what has no content or cannot be read.
func (s state) digest() digest.Digest {
	if target, err := os.Readlink(s.host); s.kind == "symlink" && err == nil {
		return digest.FromString(target)
	}
	if s.kind != "file" {
		return ""
	}
	// Another guest may share the folder, and swap in a link or a pipe.
	file, err := os.OpenFile(s.host, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil || stat.Ino != s.inode {
		return ""
	}
	sum, _ := digest.FromReader(io.LimitReader(file, s.size))
	return sum
}
