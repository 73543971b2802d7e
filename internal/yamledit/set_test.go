package yamledit

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const config = `# The service.
name:    "web"   # aligned

image:
    tag: v1   # bump me
    pulls: 2

# Ports.
ports:
- 80
- {from: 1, to: 2}
empty:
é: &a 'it''s'
again: *a
`

func TestOnlyTheValueChanges(t *testing.T) {
	for _, c := range []struct{ key, value, old, new string }{
		{"name", `a "b"`, `"web"`, `"a \"b\""`},
		{"image.tag", "1.10", "v1 ", `"1.10" `},
		{"image.tag", "no", "v1 ", `"no" `},
		{"image.tag", "a\nb: c", "v1 ", `"a\nb: c" `},
		{"image.pulls", "3", "pulls: 2", "pulls: 3"},
		{"image.pulls", "[x]", "pulls: 2", "pulls: '[x]'"},
		{"ports[0]", "8080", "- 80", "- 8080"},
		{"ports.1.to", "9", "to: 2", "to: 9"},
		{"empty", "true", "empty:", "empty: true"},
		{"empty.a", "b", "empty:\n", "empty:\n  a: b\n"},
		{"é", "x", "'it''s'", "'x'"},
		{`image.k8s\.io.x`, "1", "pulls: 2\n", "pulls: 2\n    k8s.io:\n      x: 1\n"},
		{"last", "", "*a\n", "*a\nlast: \"\"\n"},
	} {
		want := strings.Replace(config, c.old, c.new, 1)
		for _, saved := range []func(string) string{
			func(s string) string { return s },
			func(s string) string { return bom + strings.ReplaceAll(s, "\n", "\r\n") },
		} {
			if got, err := Set(saved(config), c.key, c.value); got != saved(want) {
				t.Errorf("%s=%q: %v\n%s", c.key, c.value, err, got)
			}
		}
	}
}

func TestOtherShapesKeepCommentsAndOrder(t *testing.T) {
	for _, c := range [][3]string{
		{"# top\nz: |\n  one\n  two\na: 1 # kept\n", "z", "# top\nz: x\na: 1 # kept\n"},
		{"z: {b: 1} # kept\na: 1\n", "z.c", "z: {b: 1, c: x} # kept\na: 1\n"},
		{"# only a comment", "a", "# only a comment\na: x\n"},
		{"", "a.b", "a:\n  b: x\n"},
	} {
		if got, err := Set(c[0], c[1], "x"); got != c[2] {
			t.Errorf("%q: %v\n%s", c[0], err, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{config, "image", "not one value"}, {config, "ports.2", "no item 2"}, {config, "name.x", "no key x"},
		{config, "again.x", "alias"}, {config, "..", "not a key"}, {"a: 1\na: 2\n", "a", "twice"},
		{"a: 1\n---\na: 2\n", "a", "more than one"}, {"a: [", "a", "line 1"},
	} {
		if _, err := Set(c[0], c[1], "x"); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: %v", c[1], err)
		}
	}
}

func FuzzSet(f *testing.F) {
	f.Add(config, "image.tag", "v2")
	f.Add("- a\n- b: c\n", "1.d.e", "# x")
	f.Fuzz(func(t *testing.T, content, key, value string) {
		edited, err := Set(content, key, value)
		if err != nil {
			return
		}
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(edited), &document); err != nil {
			t.Fatalf("%q: %v", edited, err)
		}
		at := document.Content[0]
		for _, name := range splitKey(key) {
			i, err := child(at, name)
			if err != nil || i < 0 {
				t.Fatalf("%q has no %q", edited, name)
			}
			at = at.Content[i]
		}
		if at.Value != value {
			t.Fatalf("%q holds %q", edited, at.Value)
		}
	})
}

func TestAMergedKeyIsNeverDropped(t *testing.T) {
	const bases = "b: &b {db: {host: h}, tag: v1, &k own: 1}\nc: &c {<<: *b}\nloop: &l {<<: *l}\nprod:\n"
	for _, merge := range []string{"*b", "*c", "[*l, *c]", "{db: [1], tag: v1}"} {
		saved := bases + "  <<: " + merge + "\n"
		for _, key := range []string{"prod.db.port", "prod.db", "prod.tag.x"} {
			if got, err := Set(saved, key, "2"); err == nil || !strings.Contains(err.Error(), "through a merge") {
				t.Errorf("%s with %s: %v\n%s", key, merge, err, got)
			}
		}
		for key, added := range map[string]string{"prod.tag": "  tag: \"2\"\n", "prod.new": "  new: 2\n"} {
			if got, err := Set(saved, key, "2"); got != saved+added {
				t.Errorf("%s with %s: %v\n%s", key, merge, err, got)
			}
		}
	}
	if got, err := Set(bases+"  *k : {a: 1}\n", "prod.own", "2"); err == nil {
		t.Error(got)
	}
}
