package resolve

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/capbroker/capbroker/binders/pypi/internal/pep508"
	"github.com/capbroker/capbroker/binders/pypi/internal/simple"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wheel"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

var cpython311 = Interpreter{
	Markers: map[string]string{"python_full_version": "3.11.7", "python_version": "3.11", "sys_platform": "linux"},
	Tags: []string{
		"cp311-cp311-manylinux_2_28_x86_64", "cp311-cp311-manylinux_2_17_x86_64", "cp311-cp311-manylinux2014_x86_64",
		"cp38-abi3-manylinux2014_x86_64", "py3-none-any",
	},
}

type wheels = []wheeltest.Wheel

// listing is a source in memory.
type listing struct {
	files    map[string][]simple.File
	metadata map[string]string
	reads    atomic.Int64
}

func list(published wheels) *listing {
	l := &listing{files: map[string][]simple.File{}, metadata: map[string]string{}}
	for _, w := range published {
		identity, _ := wheel.ParseFilename(w.Filename())
		file := simple.File{Identity: identity, RequiresPython: w.RequiresPython, Yanked: w.Yanked}
		l.files[identity.Name] = append(l.files[identity.Name], file)
		l.metadata[file.Filename] = w.Metadata()
	}
	return l
}

func (l *listing) Files(_ context.Context, project string) ([]simple.File, error) {
	if files, found := l.files[project]; found {
		return files, nil
	}
	return nil, fault.New(fault.NotFound, "there is no project %s", project).WithHint("check the name")
}

func (l *listing) Metadata(_ context.Context, file simple.File) (wheel.Metadata, error) {
	l.reads.Add(1)
	return wheel.ParseMetadata([]byte(l.metadata[file.Filename]))
}

// w describes a wheel as "name version", then its requirements.
func w(release string, requires ...string) wheeltest.Wheel {
	name, version, _ := strings.Cut(release, " ")
	return wheeltest.Wheel{Name: name, Version: version, Requires: requires}
}

func yanked(w wheeltest.Wheel) wheeltest.Wheel { w.Yanked = true; return w }

func tagged(w wheeltest.Wheel, tag string) wheeltest.Wheel { w.Tag = tag; return w }

func forPython(w wheeltest.Wheel, versions string) wheeltest.Wheel {
	w.RequiresPython = versions
	return w
}

func solve(t testing.TB, root string, source Source) ([]Choice, error) {
	t.Helper()
	requirement, err := pep508.Parse(root)
	if err != nil {
		t.Fatal(err)
	}
	return Resolve(context.Background(), Problem{Root: requirement, Interpreter: cpython311, Source: source})
}

func describe(chosen []Choice) string {
	var names []string
	for _, c := range chosen {
		names = append(names, strings.TrimSuffix(strings.TrimSuffix(c.File.Filename, ".whl"), "-py3-none-any"))
	}
	return strings.Join(names, " ")
}

func TestClosures(t *testing.T) {
	hiddenPython := w("a 2")
	hiddenPython.Headers = []string{"Requires-Python: >=3.12"}
	for name, test := range map[string]struct {
		root  string
		index wheels
		want  string
	}{
		"version order":        {"a", wheels{w("a 1.9"), w("a 1.10"), w("a 1.10.post1"), w("a 2rc1")}, "a-1.10.post1"},
		"epoch":                {"a", wheels{w("a 2024.1"), w("a 1!0.1")}, "a-1!0.1"},
		"local version":        {"a==2.1.0", wheels{w("a 2.1"), w("a 2.1+cpu")}, "a-2.1+cpu"},
		"unparsable entries":   {"a", wheels{w("a 1"), w("a 2.x"), forPython(w("a 3"), "3.6 or so"), w("a 4", "b >>1")}, "a-1"},
		"yanked":               {"a", wheels{w("a 1"), yanked(w("a 2"))}, "a-1"},
		"yanked but pinned":    {"a==2", wheels{w("a 1"), yanked(w("a 2"))}, "a-2"},
		"yanked, pinned later": {"r", wheels{w("r 1", "a", "b"), w("a 1"), yanked(w("a 2")), w("b 1", "a==2")}, "r-1 a-2 b-1"},
		"yanked beside a whole file": {
			"a==1", wheels{yanked(tagged(w("a 1"), "cp311-cp311-manylinux2014_x86_64")), w("a 1")}, "a-1",
		},
		"only pre-releases":       {"a>1", wheels{w("a 1"), w("a 2a1"), w("a 2rc1")}, "a-2rc1"},
		"pre-release asked for":   {"a>=1rc1", wheels{w("a 1"), w("a 2rc1")}, "a-2rc1"},
		"pre-release kept out":    {"a<3a0", wheels{w("a 1"), w("a 2rc1")}, "a-1"},
		"pre-release asked later": {"r", wheels{w("r 1", "a", "b"), w("a 1"), w("a 2b1"), w("b 1", "a>=2b1")}, "r-1 a-2b1 b-1"},
		"requires-python":         {"a", wheels{forPython(w("a 1"), ">=3.6.*"), forPython(w("a 2"), ">=3.11.8")}, "a-1"},
		"requires-python inside":  {"a", wheels{w("a 1"), hiddenPython}, "a-1"},
		"tag order": {"a", wheels{
			w("a 1"), tagged(w("a 1"), "cp38-abi3-manylinux2014_x86_64"),
			tagged(w("a 1"), "cp311-cp311-manylinux_2_5_x86_64.manylinux2014_x86_64"),
			tagged(w("a 2"), "cp311-cp311-musllinux_1_2_x86_64"), tagged(w("a 2"), "cp312-abi3-manylinux2014_x86_64"),
		}, "a-1-cp311-cp311-manylinux_2_5_x86_64.manylinux2014_x86_64"},
		"build number": {"a", wheels{tagged(w("a 1"), "9-py3-none-any"), tagged(w("a 1"), "10-py3-none-any")}, "a-1-10"},
		"markers":      {"a", wheels{w("a 1", `b; python_version > "3.9"`, `c; sys_platform == "win32"`), w("b 1")}, "a-1 b-1"},
		"spellings": {
			"Foo.Bar_baz[Extra_One]", wheels{w("foo_BAR.baz 1", `B; extra == "extra.one"`), w("b 1")}, "foo_BAR.baz-1 b-1",
		},
		"cycle": {"a", wheels{w("a 1", "b"), w("b 1", "a>=1")}, "a-1 b-1"},
		"extra of its own package": {
			"a[all]", wheels{w("a 1", `a[x,all]; extra == "all"`, `b; extra == "x"`, `c; extra == "y"`), w("b 1")}, "a-1 b-1",
		},
		"extra added after the pick": {
			"r", wheels{w("r 1", "a", "b"), w("a 1", `c; extra == "x"`), w("b 1", "a[x,unknown]"), w("c 1")}, "r-1 a-1 b-1 c-1",
		},
		"extra that cannot be met": {
			"r", wheels{w("r 1", "a", "b"), w("a 1", `gone; extra == "x"`), w("b 2", "a[x]"), w("b 1", "a")}, "r-1 a-1 b-1",
		},
		"backtracks to the root": {"a", wheels{w("a 2", "gone"), w("a 1.5", "b @ https://x/b.whl"), w("a 1")}, "a-1"},
		"diamond": {"r", wheels{
			w("r 1", "a", "b"), w("a 2", "c>=2"), w("a 1", "c"), w("b 1", "c<2"), w("c 1"), w("c 2"),
		}, "r-1 a-1 b-1 c-1"},
	} {
		if chosen, err := solve(t, test.root, list(test.index)); describe(chosen) != test.want {
			t.Errorf("%s: got %q, %v; want %q", name, describe(chosen), err, test.want)
		}
	}
}

func TestErrorsNameThePackageAndTheChain(t *testing.T) {
	base := wheels{w("app 1", "lib"), w("lib 2", "leaf>=3")}
	const chain = " (app 1 -> lib 2 -> leaf>=3)"
	for want, leaves := range map[string]wheels{
		"there is no project leaf" + chain:                                   nil,
		"no wheel of leaf matches >=3; the newest is 2" + chain:              {w("leaf 2")},
		"leaf 3 is yanked, and nothing else fits" + chain:                    {yanked(w("leaf 3"))},
		"leaf 3 needs Python >=3.12, and the runtime has 3.11.7" + chain:     {forPython(w("leaf 3"), ">=3.12")},
		"on this platform, only such as leaf-3-py3-none-win32.whl" + chain:   {tagged(w("leaf 3"), "py3-none-win32")},
		"lib<2 conflicts with lib 2 (app 1 -> lib; app 1 -> lib 2 -> leaf 3": {w("leaf 3", "lib<2")},
	} {
		_, err := solve(t, "app", list(append(leaves, base...)))
		if err == nil || !strings.Contains(err.Error(), want) || fault.From(err).Hint == "" {
			t.Errorf("error = %v, want %q and a hint", err, want)
		}
	}
	onlySource := list(base)
	onlySource.files["leaf"] = nil
	if _, err := solve(t, "app", onlySource); !fault.Is(err, fault.Unsupported) || !strings.Contains(err.Error(), "never built"+chain) {
		t.Errorf("error = %v", err)
	}
}

func TestMisspeltExtraIsRefused(t *testing.T) {
	index := list(wheels{{Name: "a", Extras: []string{"Crypto"}}})
	if _, err := solve(t, "a[crpyto]", index); !fault.Is(err, fault.NotFound) || !strings.Contains(fault.From(err).Hint, "Crypto") {
		t.Errorf("error = %v", err)
	}
	if _, err := solve(t, "a[crypto]", index); err != nil {
		t.Error(err)
	}
}

func TestExtraIsNotEscapedByAnOlderRelease(t *testing.T) {
	_, err := solve(t, "a[x]", list(wheels{w("a 2", "gone; extra == 'x'"), w("a 1")}))
	if err == nil || !strings.Contains(err.Error(), "a 2 -> gone") {
		t.Errorf("error = %v", err)
	}
}

func TestDeadEndSkipsInnocentChoices(t *testing.T) {
	index := wheels{w("r 1", "first", "x", "y", "last"), w("first 2", "leaf>=2"), w("first 1"), w("last 1", "leaf<2"), w("leaf 1"), w("leaf 2")}
	for i := range 100 {
		index = append(index, w(fmt.Sprint("x ", i)), w(fmt.Sprint("y ", i)))
	}
	source := list(index)
	chosen, err := solve(t, "r", source)
	if describe(chosen) != "r-1 first-1 last-1 leaf-1 x-99 y-99" || source.reads.Load() > 8 {
		t.Errorf("got %q, %v after %d reads", describe(chosen), err, source.reads.Load())
	}
}

func TestLoserIsNotDrivenBackToAnAncientRelease(t *testing.T) {
	index := wheels{w("r 1", "core", "plugin"), w("core 1"), w("core 2"), w("plugin 0.1", "core")}
	for i := range 20 {
		index = append(index, w(fmt.Sprint("plugin 1.", i), "core<2"))
	}
	if chosen, err := solve(t, "r", list(index)); describe(chosen) != "r-1 core-1 plugin-1.19" {
		t.Errorf("got %q, %v", describe(chosen), err)
	}
}

func TestWorkIsBounded(t *testing.T) {
	// Eleven pigeons and ten holes: each hole can be at only one pigeon's version.
	pigeons := wheels{w("r 1")}
	for pigeon := range 11 {
		pigeons[0].Requires = append(pigeons[0].Requires, fmt.Sprint("p", pigeon))
		for hole := range 10 {
			pigeons = append(pigeons,
				w(fmt.Sprintf("p%d %d", pigeon, hole), fmt.Sprintf("h%d==%d", hole, pigeon)), w(fmt.Sprintf("h%d %d", hole, pigeon)))
		}
	}
	var endless wheels
	for i := range maxProjects + 1 {
		endless = append(endless, w(fmt.Sprintf("r%d 1", i), fmt.Sprint("r", i+1)))
	}
	for root, index := range map[string]wheels{"r": pigeons, "r0": endless} {
		if _, err := solve(t, root, list(index)); !fault.Is(err, fault.TooLarge) {
			t.Errorf("%s: error = %.200v", root, err)
		}
	}
}
