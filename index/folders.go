package index

import (
	"errors"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/abilitydir"
	"github.com/capbroker/capbroker/internal/filestamp"
)

const mostFolders = 2000

// folders is the source of the abilities under one capabilities folder.
type folders struct {
	origin Origin
	dirs   []string
	stamp  string
	// refused are the folders that cannot be read, by path.
	refused map[string]error

	once sync.Once
	byID map[string][]manifested
	// claimed has the error of each id that a refused folder names.
	claimed map[string]error
}

type manifested struct {
	*abilitydir.Manifest
	dir string
}

// openFolders finds [TYPE/]NAME/capability.yaml under dir. If within is set, no
// folder may be a link to somewhere outside it.
func openFolders(kind Kind, dir, within string) (*folders, error) {
	f := &folders{origin: Origin{Kind: kind, Location: dir}, refused: map[string]error{}}
	var stamp strings.Builder
	seen := 0
	var visit func(parent string, depth int) error
	visit = func(parent string, depth int) error {
		entries, err := os.ReadDir(parent)
		if depth == 1 && err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) {
			return fault.New(fault.Usage, "cannot list abilities: %w", err)
		}
		if seen += len(entries); seen > mostFolders {
			return fault.New(fault.TooLarge, "%s holds over %d entries", dir, mostFolders).WithHint("keep many abilities in an index")
		}
		for _, entry := range entries {
			child := filepath.Join(parent, entry.Name())
			manifest := filestamp.Of(filepath.Join(child, abilitydir.ManifestName))
			switch {
			case entry.Name()[0] == '.':
			case manifest != "" && within != "" && !inside(child, within):
				f.refused[child] = fault.New(fault.Usage, "%s is a link out of the project", child).WithHint("copy the folder in, or index it with `cap index add`")
			case manifest != "":
				f.dirs = append(f.dirs, child)
				stamp.WriteString(child + manifest)
			case depth == 1 && entry.IsDir():
				if err := visit(child, 2); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := visit(dir, 1)
	f.stamp = digest.FromString(stamp.String()).String()
	return f, err
}

func inside(name, root string) bool {
	resolved, err := filepath.EvalSymlinks(name)
	return err == nil && strings.HasPrefix(resolved, strings.TrimSuffix(root, "/")+"/")
}

func (f *folders) manifests() map[string][]manifested {
	f.once.Do(func() {
		f.byID = map[string][]manifested{}
		for _, dir := range f.dirs {
			if m, err := (abilitydir.Folder{Path: dir}).Manifest(); err != nil {
				f.refused[dir] = err
			} else {
				f.byID[m.ID()] = append(f.byID[m.ID()], manifested{m, dir})
			}
		}
		f.claimed = map[string]error{}
		for _, dir := range slices.Sorted(maps.Keys(f.refused)) {
			if id := (abilitydir.Folder{Path: dir}).ClaimedID(); id != "" {
				f.claimed[id] = f.refused[dir]
			}
		}
	})
	return f.byID
}

func (f *folders) Origin() Origin         { return f.origin }
func (f *folders) Stamp() string          { return f.stamp }
func (f *folders) IDs() ([]string, error) { return slices.Sorted(maps.Keys(f.manifests())), nil }

func (f *folders) Lookup(id string) (entries []Entry, _ error) {
	sound := f.manifests()[id]
	if err := f.claimed[id]; err != nil {
		return nil, err
	}
	for _, m := range sound {
		c, err := ofManifest(m.Manifest, abilitydir.Folder{Path: m.dir})
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Version == c.Version }); i >= 0 {
			return nil, fault.New(fault.Conflict, "both %s and %s are %s", entries[i].Dir, m.dir, c.Ref()).WithHint("rename one, or change its version")
		}
		entries = append(entries, Entry{Contract: c, Source: f.origin, Dir: m.dir})
	}
	// A malformed folder may not tell its id, but one of this name was likely meant.
	for dir, err := range f.refused {
		if name := filepath.Base(dir); len(entries) == 0 && (name == path.Base(id) || name == strings.ReplaceAll(id, "/", "-")) {
			return nil, err
		}
	}
	return entries, nil
}

// All passes over what Problems reports.
func (f *folders) All() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		ids, _ := f.IDs()
		for _, id := range ids {
			entries, _ := f.Lookup(id)
			for _, entry := range entries {
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}

func (f *folders) Problems() (problems []error) {
	ids, _ := f.IDs()
	for _, dir := range slices.Sorted(maps.Keys(f.refused)) {
		problems = append(problems, f.refused[dir])
	}
	for _, id := range ids {
		if _, err := f.Lookup(id); err != nil && f.claimed[id] == nil {
			problems = append(problems, err)
		}
	}
	return problems
}
