package external

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/renameio/v2"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/workload"
)

const listName = "registered.json"

// Shelf is the registered binders of one home: a list, and beside it each one's
// captured files, where the store's collection does not reach. Many processes may share it.
type Shelf struct {
	dir     string
	options Options

	mu      sync.Mutex
	stamp   string
	binders []binder.MetabolicBinder
}

// NewShelf touches nothing. Each binder gets these options, with its own Kept.
func NewShelf(dir string, options Options) *Shelf { return &Shelf{dir: dir, options: options} }

func (s *Shelf) file() string { return filepath.Join(s.dir, listName) }

func (s *Shelf) folderOf(r Registration) string {
	return filepath.Join(s.dir, digest.FromString(r.Digest.String()+r.RuntimeImage.String()).Encoded())
}

// List gives the registrations, by scheme.
func (s *Shelf) List() (all []Registration, err error) {
	saved, err := os.ReadFile(s.file())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(saved, &all)
	}
	if err == nil && slices.ContainsFunc(all, func(r Registration) bool { return r.Digest != digestOf(r.Workload) }) {
		err = errors.New("a program differs from its digest")
	}
	if err != nil {
		return nil, fault.New(fault.Integrity, "cannot read %s: %w", s.file(), err).WithHint("delete it, and add the binders again")
	}
	return all, nil
}

// Binders reads the list again only if it has changed.
func (s *Shelf) Binders() ([]binder.MetabolicBinder, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stamp := filestamp.Of(s.file())
	if stamp == s.stamp {
		return s.binders, nil
	}
	all, err := s.List()
	if err != nil {
		return nil, err
	}
	s.stamp, s.binders = stamp, nil
	for _, r := range all {
		options := s.options
		options.Kept = store.New(s.folderOf(r))
		s.binders = append(s.binders, New(r, options))
	}
	return s.binders, nil
}

// Add registers a binder, in place of one with the same id and scheme. It calls
// record once the change is certain to be allowed, and makes none if that fails.
func (s *Shelf) Add(r Registration, builtIn []binder.Info, record func(Registration) error) error {
	return s.update(func(all []Registration) ([]Registration, error) {
		all = slices.DeleteFunc(all, func(old Registration) bool { return old.ID == r.ID && old.Scheme == r.Scheme })
		others := slices.Clone(builtIn)
		for _, other := range all {
			others = append(others, other.Info)
		}
		if err := CheckDistinct(r.Info, others); err != nil {
			return nil, err
		}
		if err := s.keep(r); err != nil {
			return nil, err
		}
		return append(all, r), record(r)
	})
}

// keep rehashes what an earlier registration left, so that adding again repairs it.
func (s *Shelf) keep(r Registration) error {
	kept := rewriting{store.New(s.folderOf(r))}
	err := copyContent(kept, s.options.Launcher, r.Workload)
	if err == nil && r.RuntimeImage != "" {
		err = copyContent(kept, s.options.Launcher, workload.Workload{Image: r.RuntimeImage})
	}
	return err
}

// rewriting is content that takes everything anew.
type rewriting struct{ binder.Content }

func (rewriting) Has(digest.Digest) bool { return false }

// Remove ends the registration with this scheme or id. It calls record as Add does.
func (s *Shelf) Remove(name string, record func(Registration) error) (removed Registration, err error) {
	err = s.update(func(all []Registration) ([]Registration, error) {
		i := slices.IndexFunc(all, func(r Registration) bool { return r.Scheme == name || r.ID == name })
		if i < 0 {
			return nil, fault.New(fault.NotFound, "no registered binder has the scheme or id %q", name).
				WithHint("`cap binders list` shows them; a built-in one cannot be removed")
		}
		removed = all[i]
		return slices.Delete(all, i, i+1), record(removed)
	})
	return removed, err
}

// update takes turns with other processes, and then drops the files that no registration has.
func (s *Shelf) update(change func([]Registration) ([]Registration, error)) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	folder, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	defer filelock.Release(folder)
	if err := filelock.Take(folder, filelock.Exclusive); err != nil {
		return err
	}
	all, err := s.List()
	if err == nil {
		all, err = change(all)
	}
	if err != nil {
		return err
	}
	slices.SortFunc(all, func(a, b Registration) int { return cmp.Compare(a.Scheme, b.Scheme) })
	encoded, err := json.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(s.file(), encoded, 0o600, renameio.WithTempDir(s.dir)); err != nil {
		return err
	}
	entries, _ := folder.ReadDir(0) // what is left waits for the next change
	for _, entry := range entries {
		dir := filepath.Join(s.dir, entry.Name())
		if entry.IsDir() && !slices.ContainsFunc(all, func(r Registration) bool { return s.folderOf(r) == dir }) {
			_ = os.RemoveAll(dir)
		}
	}
	return folder.Sync()
}
