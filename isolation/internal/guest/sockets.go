package guest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/capbroker/capbroker/authority"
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
