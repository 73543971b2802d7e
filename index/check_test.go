package index_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/workload"
)

func contract(ref string) *index.Contract {
	id, version, _ := strings.Cut(ref, "@")
	return &index.Contract{
		SpecVersion: index.SpecVersion, ID: id, Version: version, Name: id, Description: "Does a thing.",
		Metadata: index.Metadata{Locator: "pypi:thing", Digest: digest.FromString(ref)},
	}
}

func TestAccept(t *testing.T) {
	c := contract("a/b@1.0.0")
	c.Input = []byte(`{"type":"object","$defs":{"row":{"properties":{"n":{"type":"integer"}}}},"properties":{
		"rows":{"items":{"$ref":"#/$defs/row"}},"big":{"type":"integer"},"note":{"type":"string","default":null},
		"style":{"properties":{"bold":{"default":true}}}}}`)
	huge := `{"big": ` + strings.Repeat("9", 400) + "}"
	for input, want := range map[string]string{
		"": "{}", "\ufeff{}": "{}", huge: huge,
		`{"style":{},"big":9007199254740993}`: `{"big":9007199254740993,"style":{"bold":true}}`,
		`{"rows":[{"n":1.5}]}`:                "field rows[].n: ",
		"{} {}":                               "not JSON", "\"\xff\"": "not UTF-8",
	} {
		got, err := c.Accept([]byte(input))
		if err == nil && string(got) != want || err != nil && (want[0] == '{' || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gives %s and %v", input, got, err)
		}
	}
}

func TestTextGoesBothWays(t *testing.T) {
	c := contract("a/b@1.0.0")
	c.Stdio = index.Text
	stdin, _ := c.Accept([]byte(`{"text":"a\nb"}`))
	value, _ := c.Value(stdin)
	if string(stdin) != "a\nb" || string(value) != `"a\nb"` {
		t.Errorf("stdin is %q, and the value %s", stdin, value)
	}
	if _, err := c.Accept([]byte(`{"Text":"a"}`)); err == nil {
		t.Error("no text is needed")
	}
	if _, err := c.Value([]byte{0xff}); err == nil {
		t.Error("bytes pass for text")
	}
}

func TestSchemasThatCannotBeAppliedSafely(t *testing.T) {
	doubling := `{"$ref":"#/$defs/0","$defs":{"40":{}`
	for i := range 40 {
		doubling += fmt.Sprintf(`,"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1)
	}
	for _, schema := range []string{
		`{"$ref":"https://schemas.test/x.json"}`, `{"$ref":"#"}`, `{"$dynamicAnchor":"a","$dynamicRef":"#a"}`,
		`{"$ref":"#/$defs/a","$defs":{"a":{"not":{"$ref":"#/$defs/a"}}}}`, doubling + "}}", `{"pattern":"("}`,
	} {
		c := contract("a/b@1.0.0")
		if c.Input = []byte(schema); c.Validate() == nil {
			t.Errorf("%.80s is valid", schema)
		}
	}
}

func TestOnlyTheNamedContentWithTheListedEffectsFits(t *testing.T) {
	c, other := contract("a/b@1.0.0"), digest.FromString("other")
	as := func(role workload.Role) []workload.Material {
		return []workload.Material{{Role: role, Digest: c.Digest}, {Role: workload.Artifact, Digest: other}}
	}
	image, wheel := workload.Workload{Kind: workload.Linux}, workload.Workload{Kind: workload.Linux, Layers: make([]workload.Layer, 1)}
	for name, test := range map[string]struct {
		binding binder.Binding
		fits    bool
	}{
		"the artifact":      {binder.Binding{Materials: as(workload.Artifact)[:1]}, true},
		"an image's index":  {binder.Binding{Materials: as(workload.Source), Workload: image}, true},
		"a runtime's index": {binder.Binding{Materials: as(workload.Source), Workload: wheel}, false},
		"a dependency":      {binder.Binding{Materials: as(workload.Dependency), Workload: wheel}, false},
		"unknown effects":   {binder.Binding{Materials: as(workload.Artifact)[:1], Authority: authority.Unknown("")}, false},
	} {
		if err := c.CheckBinding(&test.binding); (err == nil) != test.fits {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMinedIDsAndVersions(t *testing.T) {
	candidates := []binder.Candidate{
		{Symbol: "to_URL", Path: "p.to_URL", Kind: "function", Public: true},
		{Symbol: "to_url", Path: "p.old.to_url", Kind: "function", Public: true},
		{Symbol: "_hidden", Path: "p._hidden", Kind: "function"},
	}
	for version, want := range map[string]string{"2024.01": "2024.1.0", "1.2.3.4": "1.2.3+1-2-3-4", "2.0rc1": "2.0.0+2-0rc1"} {
		artifact := workload.Material{Role: workload.Artifact, PURL: "pkg:pypi/my-pkg@" + version, Digest: digest.FromString("")}
		var refs []string
		for _, c := range index.Mined(&binder.Binding{Materials: []workload.Material{artifact}}, "pypi:my-pkg", candidates, "") {
			refs = append(refs, c.Ref())
		}
		if got := strings.Join(refs, " "); got != "my-pkg/to-url@"+want+" my-pkg/p-old-to-url@"+want {
			t.Error(got)
		}
	}
}

func FuzzParseFile(f *testing.F) {
	f.Add(`{"indexVersion":1,"contracts":[{"specVersion":"0.1","id":"a/b","version":"1.0.0","name":"n","description":"d",
		"input":{"$ref":"#/$defs/a","$defs":{"a":{"properties":{"x":{"default":1}}}}},"metadata":{"locator":"oci:x","examples":[{"input":{}}]}}]}`)
	f.Fuzz(func(t *testing.T, saved string) {
		file, err := index.ParseFile([]byte(saved))
		if err != nil {
			return
		}
		for _, c := range file.Contracts {
			if _ = c.Validate(); !index.IsRef(c.Ref()) {
				t.Error(c.Ref())
			}
		}
	})
}
