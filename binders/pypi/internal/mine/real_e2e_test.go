//go:build e2e

package mine_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython"
	"github.com/capbroker/capbroker/internal/rank"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/workload"
)

// truth is what testdata/truth.py found by importing a project.
type truth struct {
	Paths, Unlisted, Unreal, Misspelt []string
	Objects                           int
}

// TestRealProjects needs uv, python3 and the index that pip and uv are set up with.
func TestRealProjects(t *testing.T) {
	for _, c := range []struct{ name, query, best string }{
		{"inflection==0.5.1", "camelize text", "inflection.camelize"},
		{"pyjwt==2.10.1", "decode a token", "jwt.decode"},
		{"pyyaml==6.0.3", "safely load yaml", "yaml.safe_load"},
		{"ujson==5.10.0", "dumps", "ujson.dumps"}, // one C extension, with no stub
		{"orjson==3.11.3", "loads", "orjson.loads"},
		{"pydantic==2.12.3", "validate a call", "pydantic.validate_call"},
		{"pillow==12.0.0", "open an image", "PIL.Image.open"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := bind(t, c.name)
			var paths []string
			var documents []rank.Document
			for _, candidate := range p.candidates(t) {
				if candidate.Kind != "script" {
					schemaOf(t, candidate)
					paths = append(paths, candidate.Path)
					documents = append(documents, rank.Document{Name: candidate.Symbol, Text: candidate.Module + " " + candidate.Doc})
				}
			}
			if best := paths[rank.Order(c.query, documents)[0].Index]; best != c.best {
				t.Errorf("%q finds %s first, not %s", c.query, best, c.best)
			}

			found := importForReal(t, c.name, paths)
			if found.Objects == 0 || len(found.Unlisted)*50 > found.Objects {
				t.Errorf("of %d callables, these are not listed: %q", found.Objects, found.Unlisted)
			}
			listed := p.byPath(t)
			unreal := slices.DeleteFunc(found.Unreal, func(path string) bool { return !listed[path].Public })
			if len(unreal)*100 > len(paths) {
				t.Errorf("of %d paths, these public ones do not import: %q", len(paths), unreal)
			}
			cases := map[string]string{found.Misspelt[0]: "!has no"}
			for i := 0; i < len(found.Paths); i += len(found.Paths)/5 + 1 {
				path := found.Paths[i]
				dot := strings.LastIndexByte(path, '.')
				cases[path] = path[:dot] + ":" + path[dot+1:]
			}
			p.expect(t, cases)
		})
	}
}

func bind(t *testing.T, requirement string) project {
	b := pypi.New(pypi.Options{})
	p := project{host: rig.In(t, home, b).Host}
	p.runtime = must(cpython.Select(t.Context(), p.host, binder.Request{}, ""))(t)
	binding := must(b.Bind(t.Context(), binder.Request{Locator: "pypi:" + requirement, Describe: true}, p.host))(t)
	for _, material := range binding.Materials {
		if material.Role == workload.Artifact {
			p.artifact = material.Digest
		} else if material.Role == workload.Dependency && p.host.Has(material.Digest) {
			p.closure = append(p.closure, material.Digest)
		}
	}
	return p
}

func importForReal(t *testing.T, requirement string, listed []string) (found truth) {
	dir := t.TempDir()
	name, _, _ := strings.Cut(requirement, "=")
	in, out := filepath.Join(dir, "listed.json"), filepath.Join(dir, "truth.json")
	if err := os.WriteFile(in, must(json.Marshal(listed))(t), 0o600); err != nil {
		t.Fatal(err)
	}
	output(t, "uv", "run", "--isolated", "--no-project", "--no-build", "--python", "python3", "--with", requirement,
		"python", "-I", "testdata/truth.py", name, in, out)
	if err := json.Unmarshal(must(os.ReadFile(out))(t), &found); err != nil {
		t.Fatal(err)
	}
	return found
}

// TestOtherPythons needs pyenv, with a version from 3.9 on.
func TestOtherPythons(t *testing.T) {
	pythons := must(filepath.Glob(output(t, "pyenv", "root") + "/versions/3.*/bin/python3"))(t)
	tested := 0
	for _, python := range pythons {
		version := filepath.Base(filepath.Dir(filepath.Dir(python)))
		if strings.HasPrefix(version, "3.9.") || strings.HasPrefix(version, "3.1") {
			tested++
			t.Run(version, func(t *testing.T) {
				expectCandidates(t, python)
				expectDeepSources(t, python)
			})
		}
	}
	if tested == 0 {
		t.Fatal("pyenv has no Python from 3.9 on")
	}
}

func output(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	return strings.TrimSpace(string(out))
}
