//go:build e2e

package main

import (
	"encoding/json"
	"net/url"
	"reflect"
	"strings"
	"testing"
)

// Each result is compared with what node gives after npm install.
func TestRealPackages(t *testing.T) {
	reference := user{home: t.TempDir()}
	registry := reference.must(t, "npm", "config", "get", "registry")
	address, err := url.Parse(registry)
	if err != nil {
		t.Fatal(err)
	}
	u := newUser(t, "--net", address.Host, "--env", "NPM_CONFIG_REGISTRY="+registry)
	if got := u.must(t, "cap", "run", "npm:slugify", "--input", `["Hello World"]`, "--approve"); got != "Hello-World" {
		t.Errorf("slugify gives %q", got)
	}

	calls := []struct{ spec, symbol, input, script string }{
		{"ms@2", "", `["2 days"]`, `require("ms")(...input)`},
		{"lodash@4", "./fp#chunk", `[2, [1, 2, 3]]`, `require("lodash/fp").chunk(...input)`},
		{"js-yaml@4", "load", `["a: [1, 2024-02-29]"]`, `require("js-yaml").load(...input)`},
		{"qs@6", "parse", `["a[b][]=1&c=%C3%A9"]`, `require("qs").parse(...input)`},
		{"markdown-it@14", "default.render", `["# Hi *you*"]`, `require("markdown-it")().render(...input)`},
		{"camelcase@8", "", `["foo-bar", {"pascalCase": true}]`, `import("camelcase").then(m => m.default(...input))`},
		{"string-width@7", "", `["古\u001b[1mx"]`, `import("string-width").then(m => m.default(...input))`},
		{"@sindresorhus/slugify@2", "", `["I ♥ Dogs"]`, `import("@sindresorhus/slugify").then(m => m.default(...input))`},
		{"@babel/parser@7", "parseExpression", `["a + 1"]`, `require("@babel/parser").parseExpression(...input)`},
		{"prettier@3", "format", `["a  = 1", {"parser": "babel"}]`, `require("prettier").format(...input)`},
		{"esbuild@0.25", "transform", `["let a: number = 1", {"loader": "ts"}]`, `require("esbuild").transform(...input)`},
	}
	commands := map[string][]string{"semver@7": {"semver", "1.2.3", "-i", "minor"}, "cowsay@1": {"cowsay", "moo"}}
	install := []string{"npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", reference.home}
	for _, c := range calls {
		install = append(install, c.spec)
	}
	for spec := range commands {
		install = append(install, spec)
	}
	reference.must(t, install...)

	for _, c := range calls {
		t.Run(c.spec, func(t *testing.T) {
			t.Parallel()
			var want any
			script := "const input = " + c.input + "; Promise.resolve(" + c.script + ").then(v => console.log(JSON.stringify(v)))"
			if err := json.Unmarshal([]byte(reference.must(t, "node", "-e", script)), &want); err != nil {
				t.Fatal(err)
			}
			if got := u.run(t, "npm:"+c.spec, "--symbol", c.symbol, "--input", c.input); want == nil || !reflect.DeepEqual(got.Output, want) {
				t.Errorf("got %v (%s), want %v", got.Output, got.Error.Message, want)
			}
		})
	}
	for spec, argv := range commands {
		t.Run(spec, func(t *testing.T) {
			t.Parallel()
			want := reference.must(t, append([]string{"node", "node_modules/.bin/" + argv[0]}, argv[1:]...)...)
			if got := u.run(t, append([]string{"npm:" + spec, "--"}, argv[1:]...)...); strings.TrimSpace(got.Stdout) != want {
				t.Errorf("got %q (%s), want %q", got.Stdout, got.Error.Message, want)
			}
		})
	}
}
