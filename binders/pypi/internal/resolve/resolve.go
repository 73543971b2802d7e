package resolve

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/binders/pypi/internal/pep508"
	"github.com/capbroker/capbroker/binders/pypi/internal/simple"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/pep440"
	"github.com/capbroker/capbroker/internal/wheel"
)

// Source is where wheels come from. It is called from many goroutines.
type Source interface {
	// Files lists a project's wheels. An unknown project is a fault.NotFound.
	Files(ctx context.Context, project string) ([]simple.File, error)
	Metadata(ctx context.Context, file simple.File) (wheel.Metadata, error)
}

// Interpreter is what wheels must fit.
type Interpreter struct {
	Markers map[string]string
	// Tags are the wheel tags that it takes, best first.
	Tags []string
}

// Problem is what to resolve.
type Problem struct {
	Root        pep508.Requirement
	NoDeps      bool
	Interpreter Interpreter
	Source      Source
	// Trying, if set, hears of each wheel as it is tried. Most are kept, so their
	// downloads can start.
	Trying func(simple.File)
}

// Choice is one wheel of a closure.
type Choice struct {
	File     simple.File
	Metadata wheel.Metadata
}

// ErrUnsatisfiable is in the chain of an error that says that no closure exists.
var ErrUnsatisfiable = errors.New("cannot resolve")

// Resolve returns the root's wheel, then those that it needs, by name.
func Resolve(ctx context.Context, problem Problem) ([]Choice, error) {
	python, err := pep440.Parse(strings.TrimSuffix(problem.Interpreter.Markers["python_full_version"], "+"))
	if err != nil {
		return nil, fault.New(fault.Unsupported, "the interpreter's version: %w", err)
	}
	known := newCatalog(ctx, problem, python)
	defer known.close()
	known.prefetch(problem.Root)

	solved, err := newSearch(known).run()
	if end, isDeadEnd := errors.AsType[*deadEnd](err); isDeadEnd {
		return nil, fault.New(end.code, "%w %s: %s", ErrUnsatisfiable, problem.Root, end).WithHint("%s", end.hint)
	}
	if err != nil {
		return nil, err
	}
	root := solved.picks[problem.Root.Name]
	var needed []Choice
	for _, picked := range solved.picks {
		if picked.release != root.release {
			needed = append(needed, picked.Choice)
		}
	}
	slices.SortFunc(needed, func(a, b Choice) int { return cmp.Compare(a.File.Name, b.File.Name) })
	return append([]Choice{root.Choice}, needed...), nil
}
