package pypi

import (
	"context"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/binders/pypi/internal/mine"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rank"
	"github.com/capbroker/capbroker/internal/wheel"
)

// entry is what to run: a function as "module:name", or else a script.
type entry struct{ function, script string }

func (j *job) entryPoint(ctx context.Context, wheels []*examined) (entry, error) {
	root, symbol := wheels[0], j.req.Symbol
	scripts := root.scriptNames()
	if symbol == "" {
		return j.defaultScript(ctx, wheels)
	}
	artifact, closure := storedWheels(j.host, wheelMaterials(wheels))
	function, err := mine.Resolve(ctx, j.host, j.runtime, artifact, closure, symbol)
	switch {
	case !fault.Is(err, fault.NoSuchSymbol):
		return entry{function: function}, err
	case slices.Contains(scripts, symbol):
		return entry{script: symbol}, nil
	}
	if near := rank.Nearest(symbol, scripts); len(near) > 0 {
		failure := fault.From(err)
		err = failure.WithHint("%s", strings.TrimPrefix(failure.Hint+"; the nearest script is "+near[0], "; "))
	}
	return entry{}, err
}

// defaultScript takes the only script, or the one named like the project.
func (j *job) defaultScript(ctx context.Context, wheels []*examined) (entry, error) {
	root := wheels[0]
	scripts := root.scriptNames()
	namesakes := slices.DeleteFunc(slices.Clone(scripts), func(name string) bool { return wheel.Normalize(name) != root.Identity.Name })
	switch {
	case len(scripts) == 1:
		return entry{script: scripts[0]}, nil
	case slices.Contains(scripts, root.Identity.Name):
		return entry{script: root.Identity.Name}, nil
	case len(namesakes) == 1:
		return entry{script: namesakes[0]}, nil
	case j.req.Describe:
		return entry{}, nil
	case len(scripts) > 0:
		return entry{}, fault.New(fault.NoSuchSymbol, "%s has %d scripts: %s", root.Identity.Name, len(scripts), firstFew(scripts)).
			WithHint("choose one, or a function, with --symbol; `cap mine` lists them all")
	}
	artifact, closure := storedWheels(j.host, wheelMaterials(wheels))
	candidates, err := mine.Candidates(ctx, j.host, j.runtime, artifact, closure)
	if err != nil {
		return entry{}, err
	}
	var callable []string
	for _, candidate := range candidates {
		callable = append(callable, candidate.Path)
	}
	return entry{}, fault.New(fault.NoSuchSymbol, "%s has no script to run; what can be called is: %s", root.Identity.Name, firstFew(callable)).
		WithHint("name a function with --symbol; `cap mine` lists them all")
}

func (w *examined) scriptNames() []string {
	names := []string{}
	for _, script := range w.scripts {
		names = append(names, script.Name)
	}
	return names
}

func firstFew(names []string) string {
	const few = 8
	switch {
	case len(names) == 0:
		return "nothing that could be found"
	case len(names) > few:
		return strings.Join(names[:few], ", ") + ", …"
	}
	return strings.Join(names, ", ")
}
