package mine_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/workload"
)

func TestCandidates(t *testing.T) { expectCandidates(t, "") }

func expectCandidates(t *testing.T, python string) {
	p := shop(t, python)
	var got, imports []string
	for _, c := range p.candidates(t) {
		line := c.Kind + " " + c.Path + c.Signature
		if c.Async {
			line = "async " + line
		}
		if !c.Public {
			line = "internal " + line
		}
		if summary, _, _ := strings.Cut(c.Doc, "\n"); summary != "" {
			line += " # " + summary
		}
		got = append(got, line)
		if c.Kind != "script" {
			schemaOf(t, c)
			imports = append(imports, c.Module+" "+c.Symbol)
		}
	}
	want := strings.Split(strings.TrimSpace(string(must(os.ReadFile("testdata/shop.txt"))(t))), "\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the candidates differ from testdata/shop.txt:\n%s", diff)
	}
	if err := p.reallyImport(t, imports...); err != nil {
		t.Error(err)
	}
}

// reallyImport does, in a sandbox, what mining must not.
func (p project) reallyImport(t *testing.T, lines ...string) error {
	t.Helper()
	var layers []workload.Layer
	for _, d := range p.closure {
		layers = append(layers, p.runtime.WheelLayer(d))
	}
	helper := must(p.runtime.Helper(p.host, must(os.ReadFile("testdata/importer.py"))(t), layers...))(t)
	input := strings.Join(append([]string{p.runtime.SitePackages()}, lines...), "\n")
	return p.host.RunHelper(t.Context(), helper, strings.NewReader(input), io.Discard)
}

func TestInputSchemas(t *testing.T) {
	listed := shop(t, "").byPath(t)
	for path, inputs := range map[string]struct{ fit, misfit []string }{
		"shop.loads": {
			[]string{`{"text":"a"}`, `{"text":"a","strict":false}`},
			[]string{`{}`, `{"text":1}`, `{"text":"a","other":1}`},
		},
		"shop.typed.ship": {
			[]string{`{"size":"s","to":{}}`, `{"size":3,"to":{"city":"a"},"tags":["b"],"note":null,"on":{"$date":"2020-01-02"}}`},
			[]string{`{"size":"xl","to":{}}`, `{"size":1,"to":{"city":1}}`, `{"size":1,"to":{},"tags":[1]}`, `{"size":1,"to":{},"on":"2020-01-02"}`},
		},
		"shop.typed.digest": {
			[]string{`{"args":[{"$bytes":"aGk="}],"kwargs":{"rounds":2}}`},
			[]string{`{"data":{"$bytes":"aGk="}}`, `{"args":[]}`, `{"args":["hi"]}`},
		},
		"shop.typed.total":  {[]string{`{}`, `{"args":[1,2.5],"kwargs":{"tax":true}}`}, []string{`{"args":["1"]}`}},
		"shop.typed.spawn":  {[]string{`{"kwargs":{"args":["ls"]}}`}, []string{`{"args":["ls"]}`}},
		"shop.typed.depth":  {[]string{`{"tree":[1,[2]],"a":1}`}, []string{`{"tree":"x"}`, `{"tree":1,"a":"b"}`}},
		"shop.typed.hinted": {[]string{`{"count":1}`}, []string{`{"count":"1"}`}},
		"shop.Order":        {[]string{`{"item":1}`}, []string{`{"notes":[]}`}},
		"shop.fetch":        {[]string{`{"item":1}`}, []string{`{"self":["t"],"item":1}`}},
		"shop.Client.fetch": {[]string{`{"self":["t"],"item":1}`}, []string{`{"item":1}`}},
		"shop.Client.ping":  {[]string{`{"host":"a"}`}, []string{`{}`}},
	} {
		schema := schemaOf(t, listed[path])
		for _, text := range slices.Concat(inputs.fit, inputs.misfit) {
			var input any
			if err := json.Unmarshal([]byte(text), &input); err != nil {
				t.Fatal(err)
			}
			if err := schema.Validate(input); (err == nil) != slices.Contains(inputs.fit, text) {
				t.Errorf("%s given %s: %v\n%s", path, text, err, listed[path].InputSchema)
			}
		}
	}
}

// Each of these files ends the interpreter if it is run, which would fail the helper.
func TestNothingOfThePackageRuns(t *testing.T) {
	const trap = "import os; os._exit(42)\n"
	module := map[string]string{"trap/__init__.py": trap + "import ast, miner, plugin\ndef wanted(x=os._exit(42)): ...\n"}
	startup := map[string]string{"trap.pth": trap}
	all := map[string]string{}
	for _, name := range []string{"ast.py", "json/__init__.py", "miner/__init__.py", "plugin.py", "sitecustomize.py", "usercustomize.py"} {
		all[name] = trap
	}
	for _, files := range []map[string]string{module, startup} {
		if err := single(t, files).reallyImport(t, "trap wanted"); err == nil || !strings.Contains(err.Error(), "42") {
			t.Fatalf("a real import went unnoticed: %v", err)
		}
		maps.Copy(all, files)
	}
	p := single(t, all)
	if listed := p.candidates(t); len(listed) != 1 || listed[0].Path != "trap.wanted" {
		t.Errorf("got %+v", listed)
	}
	p.expect(t, map[string]string{"wanted": "trap:wanted", "wantde": "!trap.wanted"})
}

type noHelpers struct{ binder.Host }

func (noHelpers) RunHelper(context.Context, workload.Workload, io.Reader, io.Writer) error {
	return errors.New("a helper was started")
}

func TestCandidatesAreRemembered(t *testing.T) {
	p := single(t, map[string]string{"alone.py": "def remembered(): ...\n"})
	first := p.candidates(t)
	p.host = noHelpers{p.host}
	if diff := cmp.Diff(first, p.candidates(t)); diff != "" || first[0].Path != "alone.remembered" {
		t.Errorf("got %+v\n%s", first, diff)
	}
}
