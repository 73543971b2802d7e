package resolve

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/capbroker/capbroker/internal/pep440"
)

const (
	// maxSteps bounds the releases tried, plus the requirements that they add.
	maxSteps = 200_000
	// patience is how many of a project's releases may lose to earlier choices
	// before it is moved ahead of them.
	patience = 5
)

var errReordered = errors.New("the order of projects changed")

type search struct {
	*catalog
	steps int
	// extrasExist says that a release of the root has had the extras asked for.
	extrasExist bool
	// order is below zero for projects that were moved ahead, and above it for
	// those that they lost to.
	order map[string]int
	// late holds the specifiers that came only after their project was picked.
	late map[string]map[string]pep440.Specifier
}

func newSearch(known *catalog) *search {
	return &search{catalog: known, order: map[string]int{}, late: map[string]map[string]pep440.Specifier{}}
}

func (s *search) run() (*state, error) {
	start := &state{picks: map[string]pick{}, demands: map[string][]*demand{}}
	if err := s.add(start, &demand{Requirement: s.Root}); err != nil {
		return nil, err
	}
	for {
		if solved, err := s.solve(start); !errors.Is(err, errReordered) {
			return solved, err
		}
	}
}

// solve completes st, or fails with a *deadEnd that blames some of its picks.
func (s *search) solve(st *state) (*state, error) {
	if len(st.waiting) == 0 {
		return st, nil
	}
	name := s.next(st)
	demands := st.demands[name]
	p, err := s.project(name)
	if err != nil {
		return nil, within(demands[0], err)
	}
	var reason *deadEnd
	blame := p.blame(demands)
	queue, losses := p.candidates(wanted(demands)), 0
	for tried := 0; ; tried++ {
		if tried == len(queue) {
			if queue = s.withLate(p, demands, queue); tried == len(queue) {
				break
			}
		}
		s.readAhead(queue[tried:min(len(queue), tried+min(tried, maxParallel))])
		solved, err := s.try(st, queue[tried], demands[0])
		end, isDeadEnd := errors.AsType[*deadEnd](err)
		if !isDeadEnd || !end.blame[name] {
			return solved, err // no other release of this project would help
		}
		delete(end.blame, name)
		if rivals := rivals(end, demands); len(rivals) > 0 {
			if losses++; losses >= patience && s.moveAhead(name, rivals) {
				return nil, errReordered
			}
		}
		maps.Copy(blame, end.blame)
		// The newest release's reason is the best, unless it is only that
		// something wanted another release.
		if reason == nil || reason.clashOn == name && end.clashOn != name {
			reason = end
		}
	}
	if reason == nil {
		reason = s.nothingFits(p, demands)
	}
	reason.blame = blame
	return nil, reason
}

func (s *search) try(st *state, o *offer, wantedBy *demand) (*state, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	r, err := s.release(o)
	if err != nil {
		return nil, within(wantedBy, err)
	}
	st = st.clone()
	s.steps++
	if err := s.choose(st, r); err != nil {
		return nil, err
	}
	if s.Trying != nil {
		s.Trying(o.file)
	}
	return s.solve(st)
}

// next takes exact pins first, since they leave nothing to choose.
func (s *search) next(st *state) string {
	rank := func(name string) int {
		if slices.ContainsFunc(st.demands[name], func(d *demand) bool { return d.Specifier.Exact() }) {
			return math.MinInt
		}
		return s.order[name]
	}
	return slices.MinFunc(st.waiting, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
}

// blame names the picks that make the project needed, or narrow its versions.
func (p *project) blame(demands []*demand) map[string]bool {
	blame := map[string]bool{}
	left := slices.DeleteFunc(slices.Clone(p.offers), func(o *offer) bool { return !o.fits() })
	for i, d := range demands {
		before := len(left)
		left = slices.DeleteFunc(left, func(o *offer) bool { return !d.Specifier.Contains(o.version) })
		if i == 0 || len(left) < before {
			for _, cause := range d.causes {
				blame[cause] = true
			}
		}
	}
	return blame
}

// rivals are the picks to blame that did not themselves ask for the project.
func rivals(end *deadEnd, demands []*demand) []string {
	others := maps.Clone(end.blame)
	for d := demands[0]; d != nil; d = d.parent {
		delete(others, d.Name)
	}
	return slices.Collect(maps.Keys(others))
}

// moveAhead moves a project at most once, so the order settles.
func (s *search) moveAhead(name string, rivals []string) (moved bool) {
	if s.order[name] != 0 {
		return false
	}
	s.order[name] = len(s.order) - maxProjects - 1
	for _, rival := range rivals {
		s.order[rival] = cmp.Or(s.order[rival], 1)
	}
	return true
}

func (s *search) noteLate(d *demand) {
	if s.late[d.Name] == nil {
		s.late[d.Name] = map[string]pep440.Specifier{}
	}
	s.late[d.Name][d.Specifier.String()] = d.Specifier
}

// withLate adds the pre-releases and yanked files that only a late demand lets in.
func (s *search) withLate(p *project, demands []*demand, queue []*offer) []*offer {
	late := s.late[demands[0].Name]
	for _, key := range slices.Sorted(maps.Keys(late)) {
		for _, o := range p.candidates(append(wanted(demands), late[key]...)) {
			if (o.file.Yanked || o.version.Prerelease()) && !slices.Contains(queue, o) {
				queue = append(queue, o)
			}
		}
	}
	return queue
}
