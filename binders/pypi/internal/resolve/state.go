package resolve

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/binders/pypi/internal/pep508"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/pep440"
	"github.com/capbroker/capbroker/internal/wheel"
)

// demand is a requirement that a choice brought in.
type demand struct {
	pep508.Requirement
	// by is the release that has the requirement; nil is the user.
	by *release
	// parent is the demand that brought in that release, or its extra.
	parent *demand
	// causes names the projects whose chosen releases make this demand apply.
	causes []string
}

// pick is a chosen release, and its extras whose requirements have been added.
type pick struct {
	*release
	extras []string
}

// state is a partial solution. Each step of the search works on a copy.
type state struct {
	picks   map[string]pick
	demands map[string][]*demand
	// waiting are the projects with demands and no pick, as first required.
	waiting []string
}

func (s *state) clone() *state {
	return &state{maps.Clone(s.picks), maps.Clone(s.demands), slices.Clone(s.waiting)}
}

// wanted joins the specifiers of demands.
func wanted(demands []*demand) pep440.Specifier {
	var all pep440.Specifier
	for _, d := range demands {
		all = append(all, d.Specifier...)
	}
	return all
}

// choose picks r and adds what it requires.
func (s *search) choose(st *state, r *release) error {
	name := r.File.Name
	demands := st.demands[name]
	if r.flaw != "" {
		return flawed(r, r.flaw, demands[0])
	}
	if name == s.Root.Name && !s.NoDeps {
		if err := s.checkExtras(r, demands[0]); err != nil {
			return err
		}
	}
	st.picks[name] = pick{release: r}
	st.waiting = slices.DeleteFunc(st.waiting, func(waiting string) bool { return waiting == name })
	if err := s.addNeeds(st, r, "", demands[0], nil); err != nil {
		return err
	}
	for _, d := range demands {
		if err := s.addExtras(st, d); err != nil {
			return err
		}
	}
	return nil
}

// checkExtras refuses a misspelt extra, which would only fail later, as an
// import. Nor may the search escape an extra by going back to before it existed.
func (s *search) checkExtras(root *release, d *demand) error {
	for _, extra := range d.Extras {
		declared := slices.ContainsFunc(root.Metadata.ProvidesExtra, func(name string) bool {
			return wheel.Normalize(name) == extra
		})
		switch {
		case declared || len(s.needs(root, extra)) > 0:
		case s.extrasExist:
			return flawed(root, "has no extra "+extra, d)
		default:
			return fault.New(fault.NotFound, "%s has no extra %q", root, extra).
				WithHint("its extras are: %s", cmp.Or(strings.Join(root.Metadata.ProvidesExtra, ", "), "none"))
		}
	}
	s.extrasExist = true
	return nil
}

func (s *search) addNeeds(st *state, r *release, extra string, parent *demand, causes []string) error {
	causes = append(slices.Clip(causes), r.File.Name)
	for _, requirement := range s.needs(r, extra) {
		if err := s.add(st, &demand{requirement, r, parent, causes}); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) add(st *state, d *demand) error {
	if s.steps++; s.steps > maxSteps {
		return tooHard("%d steps", maxSteps)
	}
	if d.Direct {
		return needsURL(d)
	}
	earlier := st.demands[d.Name]
	st.demands[d.Name] = append(slices.Clip(earlier), d)
	picked, isPicked := st.picks[d.Name]
	switch {
	case !isPicked && len(earlier) == 0:
		st.waiting = append(st.waiting, d.Name)
		s.prefetch(d.Requirement)
	case isPicked && d.Specifier.Contains(picked.version):
		return s.addExtras(st, d)
	case isPicked:
		s.noteLate(d)
		return clash(d, picked.release, earlier)
	}
	return nil
}

// addExtras adds what d's extras require of the release that was picked for it.
func (s *search) addExtras(st *state, d *demand) error {
	for _, extra := range d.Extras {
		picked := st.picks[d.Name]
		if slices.Contains(picked.extras, extra) {
			continue
		}
		st.picks[d.Name] = pick{picked.release, append(slices.Clip(picked.extras), extra)}
		if err := s.addNeeds(st, picked.release, extra, d, d.causes); err != nil {
			return err
		}
	}
	return nil
}
