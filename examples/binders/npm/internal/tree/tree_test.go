package tree

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/fault"
)

var here = manifest.Platform{Node: "20.0.0", OS: "linux", CPU: "x64", Libc: "glibc"}

// catalogue reads releases as "NAME@MAJOR DEPENDENCY…", oldest first. A dependency is
// NAME=SPEC, after ^ for a peer and ? for an optional one. "+darwin" and "+new" make a misfit.
func catalogue(lines ...string) Picker {
	return func(_ context.Context, spec manifest.Spec) (newest *manifest.Manifest, err error) {
		if spec.Package == "down" {
			return nil, fault.New(fault.Unavailable, "the registry is down")
		}
		for _, line := range lines {
			words := strings.Fields(line)
			name, major := manifest.SplitName(words[0])
			m := &manifest.Manifest{Name: name, Version: major + ".0.0"}
			for _, word := range words[1:] {
				switch name, text, _ := strings.Cut(strings.TrimLeft(word, "^?"), "="); word {
				case "+darwin":
					m.OS = []string{"darwin"}
				case "+new":
					m.Engine = ">=99"
				default:
					m.Dependencies = append(m.Dependencies, manifest.Dependency{Name: name, Spec: text, Peer: word[0] == '^', Optional: strings.Contains(word, "?")})
				}
			}
			if spec.Allows(m) {
				newest = m
			}
		}
		if newest == nil {
			err = fault.New(fault.NotFound, "no %s", spec.Package)
		}
		return newest, err
	}
}

func resolve(lines ...string) (project *Node, notes []string, err error) {
	spec, _ := manifest.ParseSpec("app", "")
	project = New(spec)
	if err = project.Resolve(context.Background(), catalogue(lines...)); err == nil {
		notes, err = project.Settle(here, fault.Internal)
	}
	return project, notes, err
}

func TestLayouts(t *testing.T) {
	for name, c := range map[string]struct{ releases, want string }{
		"a conflict nests":                   {"app@1 a=1 b=1; a@1 c=1; b@1 c=2; c@1; c@2", "a@1 app@1 b@1 b/c@2 c@1"},
		"what is there is kept":              {"app@1 a=1 c=1; a@1 c=*; c@1; c@2", "a@1 app@1 c@1"},
		"a newer one can serve both":         {"app@1 a=1 b=1; a@1 c=1||3; b@1 c=3; c@1; c@3", "a@1 app@1 b@1 c@3"},
		"nothing is shadowed":                {"app@1 a=1 b=1 c=1; a@1 b=2 c=1; b@1; b@2 c=2; c@1; c@2", "a@1 a/b@2 a/b/c@2 app@1 b@1 c@1"},
		"a cycle":                            {"app@1 a=1; a@1 app=1", "a@1 app@1"},
		"an alias":                           {"app@1 a=1 old=npm:a@2; a@1; a@2", "a@1 app@1 old@2"},
		"a peer is installed":                {"app@1 ^p=1 ^?q=1; p@1; q@1", "app@1 p@1"},
		"a peer follows its host":            {"app@1 a=1 p=1; a@1 ^p=*; p@1; p@2", "a@1 app@1 p@1"},
		"a plugin nests with a peer":         {"app@1 a=1 p=1; a@1 p=2 plug=1; plug@1 ^p=2; p@1; p@2", "a@1 a/p@2 a/plug@1 app@1 p@1"},
		"so does an optional peer's host":    {"app@1 a=1 p=1; a@1 p=2 plug=1; plug@1 ^?p=2; p@1; p@2", "a@1 a/p@2 a/plug@1 app@1 p@1"},
		"an optional peer hides a wrong one": {"app@1 a=1 p=1; a@1 plug=1; plug@1 ^?p=2; p@1; p@2", "a@1 a/p@2 a/plug@1 app@1 p@1"},
		"a peer conflict is told":            {"app@1 a=1 ^p=1; a@1 ^p=2; p@1; p@2", `a@1 app@1 p@1 a@1.0.0 wants the peer p at "2", and gets p@1.0.0`},
		"another platform's optional":        {"app@1 ?mac=1; mac@1 only=1 +darwin; only@1", "app@1"},
		"another Node's optional":            {"app@1 ?a=1; a@1 +new", `app@1 left out the optional a@1.0.0, which is for Node ">=99"`},
		"a broken optional":                  {"app@1 ?a=1; a@1 gone=1", "app@1 left out an optional dependency of app@1.0.0: a@1.0.0 -> no gone"},
		"an outage is never optional":        {"app@1 ?down=1", "unavailable: the registry is down"},
		"a required misfit":                  {"app@1 mac=1; mac@1 +darwin", `unsupported: app@1.0.0 -> mac@1.0.0 is for the os "darwin", not linux`},
		"git":                                {"app@1 a=1; a@1 g=u/r", "unsupported: app@1.0.0 -> a@1.0.0 -> g comes from a git repository, and only a registry's packages are bound"},
		"endless nesting": {
			"app@1 a=1; a@1 b=1; b@1 a=2; a@2 b=2; b@2 a=1", "unsupported: a@1.0.0 would be nested over 16 deep, as in a cycle of conflicting versions",
		},
	} {
		project, notes, err := resolve(strings.Split(c.releases, "; ")...)
		var words []string
		for _, n := range project.Installed() {
			words = append(words, strings.ReplaceAll(n.Path(), "node_modules/", "")+"@"+strings.TrimSuffix(n.Version, ".0.0"))
		}
		got := strings.Join(append(words, notes...), " ")
		if err != nil {
			got = fmt.Sprintf("%s: %v", fault.From(err).Code, err)
		}
		if got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

func TestEveryPackageLoadsWhatItAskedFor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var lines []string
		for i, name := range []string{"app", "a", "b", "c", "d", "e", "f"} {
			for major := 1; major <= 3; major++ {
				line := fmt.Sprint(name, "@", major)
				for _, later := range "abcdef"[i:] {
					if kind := random.IntN(8); kind < 4 {
						line += fmt.Sprintf(" %s%c=%s", []string{"", "", "", "^"}[kind], later, []string{"1", "2", "3", "<3", "*"}[random.IntN(5)])
					}
				}
				lines = append(lines, line)
			}
		}
		project, _, err := resolve(lines...)
		if err != nil {
			t.Fatalf("%v in %q", err, lines)
		}
		for _, n := range project.Installed() {
			for _, d := range n.Dependencies {
				if loaded := n.Loads(d.Name); loaded == nil || !d.Peer && !loaded.meets(d) {
					t.Fatalf("%s loads %v for %v in %q", n.Path(), loaded, d, lines)
				}
			}
		}
	}
}
