package mine_test

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/opencontainers/go-digest"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython"
	"github.com/capbroker/capbroker/binders/pypi/internal/mine"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

// home is shared, so that Python is captured once.
var home string

func TestMain(m *testing.M) {
	var err error
	if home, err = os.MkdirTemp("", "mine-test-"); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if out, err := exec.Command("sh", "-c", `chmod -R u+rwX "$0" && rm -r "$0"`, home).CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, out)
	}
}

// project is a stored artifact and its closure.
type project struct {
	host     binder.Host
	runtime  *cpython.Runtime
	artifact digest.Digest
	closure  []digest.Digest
}

// install stores wheels, of which the first is the artifact, for the given interpreter or else the default.
func install(t testing.TB, python string, wheels ...wheeltest.Wheel) project {
	t.Helper()
	p := project{host: rig.In(t, home).Host}
	p.runtime = must(cpython.Select(t.Context(), p.host, binder.Request{}, python))(t)
	for _, w := range wheels {
		p.closure = append(p.closure, must(p.host.Put(bytes.NewReader(w.Bytes()), ""))(t))
	}
	p.artifact = p.closure[0]
	return p
}

func single(t testing.TB, files map[string]string) project {
	t.Helper()
	return install(t, "", wheeltest.Wheel{Name: "sample", Files: files})
}

func shop(t *testing.T, python string) project {
	t.Helper()
	files := map[string]string{
		"shop/latin.py":   "# -*- coding: latin-1 -*-\ndef caf\xe9():\n    'Caf\xe9.'\n",
		"shop/windows.py": "\ufeffdef saved():\r\n    '''One.\r\n\r\n    Two.'''\r\n",
	}
	for _, file := range must(txtar.ParseFile("testdata/shop.txtar"))(t).Files {
		files[file.Name] = string(file.Data)
	}
	return install(t, python,
		wheeltest.Wheel{Name: "corner-store", Files: files, Requires: []string{"basics"}, Scripts: map[string]string{"till": "shop.text:twin"}},
		wheeltest.Wheel{Name: "basics", Files: map[string]string{
			"basics.py":                "def shared(): ...\ndef other(): ...\n",
			"spaces/outer/__init__.py": "def neighbour(): ...\n",
		}})
}

func (p project) candidates(t testing.TB) []binder.Candidate {
	t.Helper()
	return must(mine.Candidates(t.Context(), p.host, p.runtime, p.artifact, p.closure))(t)
}

func (p project) byPath(t *testing.T) map[string]binder.Candidate {
	t.Helper()
	found := map[string]binder.Candidate{}
	for _, c := range p.candidates(t) {
		found[c.Path] = c
	}
	return found
}

// expect checks each symbol's target or, after "!", a part of the message that refuses it.
func (p project) expect(t *testing.T, cases map[string]string) {
	t.Helper()
	for symbol, want := range cases {
		t.Run(symbol, func(t *testing.T) {
			t.Parallel()
			got, err := mine.Resolve(t.Context(), p.host, p.runtime, p.artifact, p.closure, symbol)
			if part, refused := strings.CutPrefix(want, "!"); refused {
				if !fault.Is(err, fault.NoSuchSymbol) || !strings.Contains(err.Error(), part) {
					t.Errorf("got %q, %v; want a refusal with %q", got, err, part)
				}
			} else if got != want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
}

// schemaOf also checks that every default fits its own schema.
func schemaOf(t testing.TB, c binder.Candidate) *jsonschema.Resolved {
	t.Helper()
	var schema jsonschema.Schema
	if err := json.Unmarshal(c.InputSchema, &schema); err != nil {
		t.Fatalf("%s: %v in %s", c.Path, err, c.InputSchema)
	}
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		t.Fatalf("%s: %v in %s", c.Path, err, c.InputSchema)
	}
	return resolved
}

func must[T any](value T, err error) func(testing.TB) T { return errtest.Value(value, err) }
