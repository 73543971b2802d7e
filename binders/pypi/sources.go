package pypi

import (
	"context"
	"errors"
	"slices"

	"github.com/capbroker/capbroker/binders/pypi/internal/resolve"
	"github.com/capbroker/capbroker/binders/pypi/internal/simple"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wheel"
	"github.com/capbroker/capbroker/workload"
)

// lister gives the wheels of a project that a resolution may choose from.
type lister func(ctx context.Context, project string) ([]simple.File, error)

type source struct {
	*shelf
	list lister
}

func (s source) Files(ctx context.Context, project string) ([]simple.File, error) {
	return s.list(ctx, project)
}

// closure chooses the wheels. Pins, the store and the indexes differ only in
// what they list, so one resolver checks them all by the same rules.
func (j *job) closure(ctx context.Context) ([]resolve.Choice, error) {
	switch {
	case len(j.pinned) > 0:
		return j.pinnedClosure(ctx)
	case j.req.Offline:
		return j.storedClosure(ctx)
	}
	chosen, err := j.resolve(ctx, j.narrowed(j.indexed))
	if j.loc.digest != "" && !j.req.Refresh && fault.Is(err, fault.Unavailable) {
		// A digest that has been bound here does not need the network again.
		if stored, notStored := j.storedClosure(ctx); notStored == nil {
			return stored, nil
		}
	}
	return chosen, err
}

func (j *job) resolve(ctx context.Context, list lister) ([]resolve.Choice, error) {
	return resolve.Resolve(ctx, resolve.Problem{
		Root:        j.loc.Requirement,
		NoDeps:      j.req.NoDeps,
		Interpreter: resolve.Interpreter{Markers: j.runtime.Markers, Tags: j.runtime.Tags},
		Source:      source{j.shelf, list},
		Trying:      j.installEarly,
	})
}

func (j *job) indexed(ctx context.Context, project string) ([]simple.File, error) {
	return j.shelf.page(project).wait(ctx)
}

func (j *job) storedClosure(ctx context.Context) ([]resolve.Choice, error) {
	chosen, err := j.resolve(ctx, j.narrowed(func(_ context.Context, project string) ([]simple.File, error) {
		if files := j.memory.recall(j.memory.projectKey(project)); len(files) > 0 {
			return files, nil
		}
		return nil, fault.New(fault.NotFound, "no wheel of %s is stored", project)
	}))
	if errors.Is(err, resolve.ErrUnsatisfiable) {
		return nil, fault.New(fault.Offline, "offline, %w", err).WithHint(hintOffline)
	}
	return chosen, err
}

const hintOffline = "run it once without --offline"

// narrowed holds the root's wheels to the one that the locator names, if it does.
func (j *job) narrowed(list lister) lister {
	loc := j.loc
	return func(ctx context.Context, project string) ([]simple.File, error) {
		if project != loc.Name || loc.digest == "" && loc.filename == "" {
			return list(ctx, project)
		}
		if loc.path != "" {
			identity, _ := wheel.ParseFilename(loc.filename) // parsePath has checked it
			stored, err := j.shelf.putLocal(loc.path, "")
			return []simple.File{{Identity: identity, Digest: stored}}, err
		}
		if files := loc.matching(j.memory.recall(digestKey(loc.digest))); loc.digest != "" && len(files) > 0 {
			return files, nil
		}
		files, err := list(ctx, project)
		if files = loc.matching(files); err == nil && len(files) == 0 {
			err = fault.New(fault.NotFound, "no wheel of %s has that digest or file name", project).
				WithHint("configure the index that it came from, or give its path")
		}
		return files, err
	}
}

// matching keeps the files that may be the one named. Naming it is as exact as
// a pin can be, so it may be yanked.
func (loc locator) matching(files []simple.File) []simple.File {
	var matches []simple.File
	for _, file := range files {
		if file.Digest == "" {
			file.Digest = loc.digest // the download will tell
		}
		if file.Name == loc.Name && (loc.digest == "" || loc.digest == file.Digest) &&
			(loc.filename == "" || loc.filename == file.Filename) {
			file.Named = true
			matches = append(matches, file)
		}
	}
	return matches
}

// pinnedWheels gives the pinned wheel of each project.
func pinnedWheels(pins []workload.Material, loc locator) (map[string]simple.File, error) {
	pinned := map[string]simple.File{}
	for _, pin := range pins {
		if pin.Role != workload.Artifact && pin.Role != workload.Dependency {
			continue
		}
		named, badURL := parsePURL(pin.PURL)
		identity, badName := wheel.ParseFilename(named.filename)
		if badURL != nil || badName != nil || pin.Digest.Validate() != nil || named.Name != identity.Name ||
			named.Specifier.String() != "=="+identity.Version {
			return nil, badPins("%.300q is not a wheel's package URL with its file_name and digest", pin.PURL)
		}
		file := simple.File{Identity: identity, Digest: pin.Digest}
		if _, twice := pinned[file.Name]; twice {
			return nil, badPins("%s is pinned twice", file.Name)
		}
		if isRoot := len(loc.matching([]simple.File{file})) > 0; isRoot != (pin.Role == workload.Artifact) {
			return nil, badPins("%s is pinned as the %s of %s", file.Filename, pin.Role, loc)
		}
		pinned[file.Name] = file
	}
	return pinned, nil
}

func badPins(format string, args ...any) error {
	return fault.New(fault.NotLocked, "the pins do not fit: "+format, args...).WithHint("lock it again with `cap lock`")
}

func (j *job) pinnedClosure(ctx context.Context) ([]resolve.Choice, error) {
	chosen, err := j.resolve(ctx, func(_ context.Context, project string) ([]simple.File, error) {
		if file, isPinned := j.pinned[project]; isPinned {
			return []simple.File{file}, nil
		}
		return nil, fault.New(fault.NotFound, "no wheel of %s is pinned", project)
	})
	if errors.Is(err, resolve.ErrUnsatisfiable) {
		return nil, badPins("%w", err)
	}
	if err != nil {
		return nil, err
	}
	for project, file := range j.pinned {
		if !slices.ContainsFunc(chosen, func(c resolve.Choice) bool { return c.File.Name == project }) {
			return nil, badPins("%s is pinned, but nothing here needs it", file.Filename)
		}
	}
	return chosen, nil
}

// startFetching begins what needs no interpreter, while that is being selected.
func (j *job) startFetching() error {
	if len(j.pinned) == 0 && j.loc.path == "" && j.loc.digest == "" {
		j.shelf.page(j.loc.Name)
	}
	if root, isPinned := j.pinned[j.loc.Name]; isPinned && j.loc.path != "" && !j.shelf.stored(root) {
		if _, err := j.shelf.putLocal(j.loc.path, root.Digest); err != nil {
			return err
		}
	}
	for _, file := range j.pinned {
		if !j.req.Describe {
			j.shelf.fetch(file)
		}
	}
	return nil
}
