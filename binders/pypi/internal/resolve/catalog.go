package resolve

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/capbroker/capbroker/binders/pypi/internal/pep508"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/pep440"
	"github.com/capbroker/capbroker/internal/wheel"
)

// Limits on what one resolution reads.
const (
	maxProjects     = 1000
	maxReleases     = 5000
	maxRequirements = 5000 // of one release
	maxParallel     = 16
)

// catalog reads each page and each wheel's metadata once, and ahead of the
// search where it can guess what that will want.
type catalog struct {
	Problem
	python   pep440.Version
	tagRanks map[string]int

	ctx      context.Context
	cancel   context.CancelFunc
	ahead    sync.WaitGroup
	slots    chan struct{}
	projects once[string, *project]
	releases once[*offer, *release]
	guessed  sync.Map
}

// release is a wheel whose metadata has been read.
type release struct {
	*offer
	Choice
	requirements []pep508.Requirement
	// flaw says why it cannot be used.
	flaw string
}

func newCatalog(ctx context.Context, problem Problem, python pep440.Version) *catalog {
	c := &catalog{Problem: problem, python: python, tagRanks: map[string]int{}, slots: make(chan struct{}, maxParallel)}
	c.ctx, c.cancel = context.WithCancel(ctx)
	c.projects.limit, c.projects.what = maxProjects, "projects"
	c.releases.limit, c.releases.what = maxReleases, "releases"
	for rank, tag := range problem.Interpreter.Tags {
		if _, listed := c.tagRanks[tag]; !listed {
			c.tagRanks[tag] = rank
		}
	}
	return c
}

func (c *catalog) close() {
	c.cancel()
	c.ahead.Wait()
}

// slot waits for a turn to read, and returns how to end it.
func (c *catalog) slot() func() {
	c.slots <- struct{}{}
	return func() { <-c.slots }
}

func (c *catalog) project(name string) (*project, error) {
	return c.projects.get(name, func() (*project, error) {
		defer c.slot()()
		files, err := c.Source.Files(c.ctx, name)
		if fault.Is(err, fault.NotFound) {
			return &project{missing: err}, nil
		}
		return c.judge(files), err
	})
}

func (c *catalog) release(o *offer) (*release, error) {
	return c.releases.get(o, func() (*release, error) {
		defer c.slot()()
		metadata, err := c.Source.Metadata(c.ctx, o.file)
		if err != nil {
			return nil, err
		}
		r := &release{offer: o, Choice: Choice{o.file, metadata}}
		r.flaw = c.examine(r)
		return r, nil
	})
}

// examine fills in the requirements, and returns what is wrong with r.
func (c *catalog) examine(r *release) (flaw string) {
	public, _, _ := strings.Cut(r.Metadata.Version, "+")
	same, err := pep440.ParseSpecifier("==" + public)
	if err != nil || !same.Contains(r.version) || wheel.Normalize(r.Metadata.Name) != r.File.Name {
		return fmt.Sprintf("calls itself %s %.100q inside", r.Metadata.Name, r.Metadata.Version)
	}
	// As in pip, a Requires-Python that cannot be read rules nothing out.
	if pythons, err := pep440.ParseSpecifier(r.Metadata.RequiresPython); err == nil && !pythons.Contains(c.python) {
		return c.wrongPython(pythons.String())
	}
	if c.NoDeps {
		return ""
	}
	if len(r.Metadata.RequiresDist) > maxRequirements {
		return fmt.Sprintf("has more than %d requirements", maxRequirements)
	}
	for _, text := range r.Metadata.RequiresDist {
		requirement, err := pep508.Parse(text)
		if err != nil {
			return "has a requirement that cannot be read: " + err.Error()
		}
		r.requirements = append(r.requirements, requirement)
	}
	return ""
}

func (c *catalog) wrongPython(required string) string {
	return fmt.Sprintf("needs Python %s, and the runtime has %s", required, c.python)
}

// needs lists what r requires: always if extra is empty, or else for that extra alone.
func (c *catalog) needs(r *release, extra string) []pep508.Requirement {
	var needed []pep508.Requirement
	for _, requirement := range r.requirements {
		holds := func(extra string) bool { return requirement.Marker.Holds(c.Interpreter.Markers, extra) }
		if holds(extra) && (extra == "" || !holds("")) {
			needed = append(needed, requirement)
		}
	}
	return needed
}

// prefetch reads what the search will want if the newest release that meets
// the requirement is kept, and so on down. Errors wait until it does want them.
func (c *catalog) prefetch(requirement pep508.Requirement) {
	// Guesses may use only half of a limit, so that they do not end a search.
	if requirement.Direct || c.ctx.Err() != nil || c.projects.size() > maxProjects/2 || c.releases.size() > maxReleases/2 {
		return
	}
	if _, already := c.guessed.LoadOrStore(requirement.String(), true); already {
		return
	}
	c.ahead.Go(func() {
		p, err := c.project(requirement.Name)
		if err != nil {
			return
		}
		candidates := p.candidates(requirement.Specifier)
		if len(candidates) == 0 {
			return
		}
		r, err := c.release(candidates[0])
		if err != nil || r.flaw != "" {
			return
		}
		for _, extra := range append([]string{""}, requirement.Extras...) {
			for _, needed := range c.needs(r, extra) {
				c.prefetch(needed)
			}
		}
	})
}

// readAhead reads the metadata of wheels that the search is stepping through.
func (c *catalog) readAhead(offers []*offer) {
	for _, o := range offers {
		if _, already := c.guessed.LoadOrStore(o, true); !already {
			c.ahead.Go(func() { _, _ = c.release(o) })
		}
	}
}

// once works out each key's value once, for at most limit keys.
type once[K comparable, V any] struct {
	limit  int
	what   string
	mu     sync.Mutex
	values map[K]func() (V, error)
}

func (o *once[K, V]) get(key K, load func() (V, error)) (V, error) {
	o.mu.Lock()
	value, known := o.values[key]
	if !known && len(o.values) < o.limit {
		if o.values == nil {
			o.values = map[K]func() (V, error){}
		}
		value = sync.OnceValues(load)
		o.values[key] = value
	}
	o.mu.Unlock()
	if value == nil {
		return *new(V), tooHard("reading %d "+o.what, o.limit)
	}
	return value()
}

func (o *once[K, V]) size() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.values)
}
