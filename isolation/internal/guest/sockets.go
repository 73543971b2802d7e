package guest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/isolation/internal/landlock"
)

// mostSearched bounds the time spent on large grants.
const mostSearched = 20_000

// MayHoldSockets is false only if a search of the grants finds none. A socket takes
// connections through a read-only mount, and from another network namespace.
func MayHoldSockets(mounts []authority.Mount) bool {
	left := mostSearched
	var search func(path string) bool
	search = func(path string) bool {
		dir, err := os.Open(path)
		if err != nil {
			return true
		}
		entries, err := dir.ReadDir(left + 1)
		_ = dir.Close()
		if left -= len(entries); left < 0 || err != nil && !errors.Is(err, io.EOF) {
			return true
		}
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
			return entry.Type()&fs.ModeSocket != 0 || entry.IsDir() && search(filepath.Join(path, entry.Name()))
		})
	}
	return slices.ContainsFunc(mounts, func(mount authority.Mount) bool {
		info, err := os.Stat(mount.Host)
		return err != nil || info.IsDir() && search(mount.Host)
	})
}

// Fence keeps the guest from a read-only grant's named pipes, and from a socket that
// appears after the search. It is nil with no grant, or if the kernel cannot help.
func (l *Layout) Fence(landlockVersion func() int) *landlock.Fence {
	if len(l.Grants) == 0 {
		return nil
	}
	fence := landlock.NewFence(landlockVersion())
	if fence == nil {
		return nil
	}
	for _, at := range append([]string{"/tmp", "/dev", "/proc"}, l.Volumes...) {
		if l.GrantOver(at) == nil {
			fence.LetWrite(at, true)
		}
	}
	for _, g := range l.Grants {
		if g.Writable {
			fence.LetWrite(g.Path, g.Dir)
		}
	}
	return fence
}
