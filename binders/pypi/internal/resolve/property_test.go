package resolve

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
)

// A universe has projects p0, p1, … at versions 1 to versions. Version 0 stands
// for a project that is left out.
const projects, versions = 4, 6

type edge struct {
	target, lowest, highest int
	// onlyForExtra and wantsExtra are about the one extra that every project has.
	onlyForExtra, wantsExtra bool
}

type universe [projects][versions + 1][]edge

func randomUniverse(random *rand.Rand) (u universe, index wheels) {
	for project := range projects {
		for version := 1; version <= versions; version++ {
			release := w(fmt.Sprintf("p%d %d", project, version))
			for range 1 + random.IntN(4) {
				lowest := 1 + random.IntN(versions)
				e := edge{random.IntN(projects), lowest, lowest + random.IntN(4), random.IntN(4) == 0, random.IntN(3) == 0}
				u[project][version] = append(u[project][version], e)
				release.Requires = append(release.Requires, fmt.Sprintf("p%d%s>=%d,<=%d%s", e.target,
					map[bool]string{true: "[x]"}[e.wantsExtra], e.lowest, e.highest,
					map[bool]string{true: "; extra == 'x'"}[e.onlyForExtra]))
			}
			index = append(index, release)
		}
	}
	return u, index
}

// solves reports whether chosen is exactly a closure of p0.
func (u *universe) solves(chosen [projects]int) bool {
	var reached, extra [projects]bool
	reached[0] = true
	for range 2 * projects {
		for project, version := range chosen {
			for _, e := range u[project][version] {
				if !reached[project] || e.onlyForExtra && !extra[project] {
					continue
				}
				if chosen[e.target] < e.lowest || chosen[e.target] > e.highest {
					return false
				}
				reached[e.target], extra[e.target] = true, extra[e.target] || e.wantsExtra
			}
		}
	}
	for project, version := range chosen {
		if reached[project] != (version > 0) {
			return false
		}
	}
	return true
}

// newestRoot tries every assignment, and gives 0 if none is a solution.
func (u *universe) newestRoot(chosen [projects]int, from int) (newest int) {
	if from == projects {
		if u.solves(chosen) {
			return chosen[0]
		}
		return 0
	}
	for chosen[from] = range versions + 1 {
		newest = max(newest, u.newestRoot(chosen, from+1))
	}
	return newest
}

func TestAgreesWithExhaustiveSearch(t *testing.T) {
	solvable := 0
	const seeds = 150
	for seed := range uint64(seeds) {
		u, index := randomUniverse(rand.New(rand.NewPCG(seed, 0)))
		choices, err := solve(t, "p0", list(index))
		if err != nil && !errors.Is(err, ErrUnsatisfiable) {
			t.Fatalf("seed %d: %v", seed, err)
		}
		var chosen [projects]int
		for _, c := range choices {
			chosen[c.File.Name[1]-'0'], _ = strconv.Atoi(c.File.Version)
		}
		if want := u.newestRoot(chosen, 0); chosen[0] != want || err == nil && !u.solves(chosen) {
			t.Fatalf("seed %d: got %v, %v; the newest root that can be solved is %d", seed, chosen, err, want)
		}
		if err == nil {
			solvable++
		}
	}
	if solvable < seeds/10 || solvable > seeds*9/10 {
		t.Errorf("%d of %d universes can be solved, so one outcome is hardly tested", solvable, seeds)
	}
}
