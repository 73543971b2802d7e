package search_test

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binders/native"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/index/search"
	"github.com/capbroker/capbroker/index/starter"
)

var heldOut = flag.Bool("held-out", false, "measure the held-out requests instead, and print only totals")

// request has no ability if none does what it asks.
type request struct{ ability, text string }

// requests gives one half: by SHA-256 order, every second of the answerable and of the others.
func requests(t *testing.T, heldOut bool) (half []request) {
	saved, err := os.ReadFile("testdata/requests.tsv")
	if err != nil {
		t.Fatal(err)
	}
	var all []request
	for line := range strings.Lines(string(saved)) {
		if ability, text, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok {
			all = append(all, request{strings.TrimPrefix(ability, "-"), text})
		}
	}
	slices.SortFunc(all, func(a, b request) int { return cmp.Compare(digest.FromString(a.text), digest.FromString(b.text)) })
	seen := map[bool]int{}
	for _, r := range all {
		if seen[r.ability == ""]++; (seen[r.ability == ""]%2 == 0) == heldOut {
			half = append(half, r)
		}
	}
	return half
}

func builtIn(t testing.TB) *search.Searcher {
	return open(t, index.Options{BuiltIn: index.Embedded{native.Contracts(), starter.FS}, Cache: t.TempDir()})
}

func open(t testing.TB, options index.Options) *search.Searcher {
	t.Helper()
	s, err := search.Open(index.Open(t.Context(), options), options.Cache)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func noInput(*index.Contract) bool { return false }

func TestAccuracy(t *testing.T) {
	s, half := builtIn(t), requests(t, *heldOut)
	var answerable, first, topFive, right, wrong int
	detail := t.Logf
	if *heldOut {
		detail = func(string, ...any) {}
	}
	for _, r := range half {
		matches, err := s.Find(r.text, 5)
		chosen, near, chooseErr := s.Choose(r.text, noInput)
		if err := cmp.Or(err, chooseErr); err != nil {
			t.Fatal(err)
		}
		switch {
		case chosen != nil && chosen.ID == r.ability:
			right++
		case chosen != nil:
			wrong++
			detail("wrong: %q runs %s", r.text, chosen.ID)
		case r.ability != "" && len(near) > 0:
			detail("gap: %q: %s: %s", r.text, near[0].ID, near[0].Doubts)
		}
		if r.ability == "" {
			continue
		}
		answerable++
		place := slices.IndexFunc(matches, func(m search.Match) bool { return m.ID == r.ability })
		if place >= 0 {
			topFive++
		}
		if place == 0 {
			first++
		} else {
			detail("place %d: %q wants %s", place+1, r.text, r.ability)
		}
	}
	t.Logf("of %d answerable: first %d, top five %d, run %d; of all %d: a wrong one run %d", answerable, first, topFive, right, len(half), wrong)
	if first*100 < answerable*85 || topFive*100 < answerable*95 || wrong > 0 {
		t.Error("the targets are first for 85%, top five for 95%, and no wrong run")
	}
}
