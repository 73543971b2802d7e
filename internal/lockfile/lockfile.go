package lockfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/opencontainers/go-digest"
	"github.com/pelletier/go-toml/v2"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/internal/tomlfile"
	"github.com/capbroker/capbroker/workload"
)

// Name is what a lock is called.
const Name = "cap.lock"

const (
	version = 1
	heading = "# Written by `cap lock`. It pins content, and approves nothing.\n"
)

// File is a whole lock.
type File struct {
	Version int     `toml:"version"`
	Entries []Entry `toml:"artifact"`
}

// Key is what an entry answers: a locator, with the options that change its meaning.
type Key struct {
	Locator string `toml:"locator" json:"locator"`
	// An entry's Platform is empty if it fits all, and a request's for this machine's.
	Platform string `toml:"platform,omitempty" json:"platform,omitempty"`
	Runtime  string `toml:"runtime,omitempty" json:"runtime,omitempty"`
	NoDeps   bool   `toml:"no-deps,omitempty" json:"noDeps,omitempty"`
}

// Entry is one pinned locator.
type Entry struct {
	Key
	Pins []workload.Material `toml:"pin" json:"pins"`
}

// Index is the position of the entry for a request, or -1. Locators are compared
// in the spelling that canonical gives them.
func (f *File) Index(request Key, canonical func(locator string) string) int {
	if len(f.Entries) == 0 {
		return -1
	}
	locator, interpreter := canonical(request.Locator), canonical(request.Runtime)
	platform := cmp.Or(request.Platform, "linux/"+runtime.GOARCH)
	return slices.IndexFunc(f.Entries, func(e Entry) bool {
		return e.NoDeps == request.NoDeps && (e.Platform == "" || strings.HasPrefix(e.Platform+"/", platform+"/")) &&
			canonical(e.Locator) == locator && canonical(e.Runtime) == interpreter
	})
}

// Find returns the lock that governs dir: the nearest in it or above it, within
// one Git checkout. Without one, it returns where a new one would go.
func Find(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		// Anyone could have put a lock in a folder such as /tmp.
		if info, err := os.Stat(at); at != dir && (err != nil || info.Mode()&fs.ModeSticky != 0) {
			break
		}
		if exists(at, Name) {
			return filepath.Join(at, Name)
		}
		if exists(at, ".git") || at == filepath.Dir(at) {
			break
		}
	}
	return filepath.Join(dir, Name)
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// Read gives an empty lock for a file that does not exist.
func Read(path string) (*File, error) {
	file := new(File)
	err := tomlfile.Read(path, file)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	}
	if err != nil {
		return nil, err
	}
	if file.Version != version && (file.Version != 0 || len(file.Entries) > 0) {
		return nil, fault.New(fault.Unsupported, "%s has version %d, and this cap reads version %d", path, file.Version, version).
			WithHint("upgrade cap, or restore the file's version line")
	}
	seen := map[Key]bool{}
	for i := range file.Entries {
		entry := &file.Entries[i]
		if problem := entry.tidy(); problem != "" || seen[entry.Key] {
			return nil, fault.New(fault.Usage, "%s: the entry for %q %s", path, entry.Locator, cmp.Or(problem, "is there twice")).
				WithHint("delete the entry, and run `cap lock` with its locator")
		}
		seen[entry.Key] = true
	}
	return file, nil
}

// tidy undoes harmless edits, and names one that is not.
func (e *Entry) tidy() (problem string) {
	e.Locator = strings.TrimSpace(e.Locator)
	artifacts := 0
	for i := range e.Pins {
		pin := &e.Pins[i]
		pin.Digest = digest.Digest(strings.ToLower(strings.TrimSpace(string(pin.Digest))))
		pin.Role = workload.Role(strings.ToLower(string(pin.Role)))
		switch {
		case pin.Digest.Validate() != nil || !strings.HasPrefix(pin.PURL, "pkg:"):
			return "has a pin without a package URL and a whole digest"
		case pin.Role == workload.Artifact:
			artifacts++
		case pin.Role != workload.Dependency && pin.Role != workload.Runtime && pin.Role != workload.Source:
			return "has a pin with the unknown role " + string(pin.Role)
		}
	}
	if e.Locator == "" || artifacts != 1 {
		return "needs a locator and exactly one pin whose role is artifact"
	}
	return ""
}

// Update changes the lock, or leaves it as it was if change fails. Updates of one
// lock take turns.
func Update(path string, change func(*File) error) error {
	return filelock.InTurn(filepath.Dir(path), func() error { return update(path, change) })
}

func update(path string, change func(*File) error) error {
	file, err := Read(path)
	if err != nil {
		return err
	}
	if err := change(file); err != nil {
		return err
	}
	file.Version = version
	slices.SortStableFunc(file.Entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Locator, b.Locator), cmp.Compare(a.Platform, b.Platform), cmp.Compare(a.Runtime, b.Runtime))
	})
	encoded, err := toml.Marshal(file)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, append([]byte(heading), encoded...), 0o644)
}
