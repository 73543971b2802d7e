package compose_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/index/compose"
)

func TestSplit(t *testing.T) {
	for intent, want := range map[string]string{
		"a then b":                     "a|b",
		"a, and THEN b; then, c.":      "a|b|c",
		"a->b --> c => d→e":            "a|b|c|d|e",
		"a\r\nthen\r\nb":               "a|b",
		"strengthen if-then rules":     "strengthen if-then rules",
		`find "now then -> x" then b`:  `find "now then -> x"|b`,
		"what's here then what's left": "what's here|what's left",
		"then a":                       "usage",
		"a then then b":                "a|b",
		"a -> -> b":                    "usage",
		strings.Repeat("a -> ", 40):    "too_large",
	} {
		steps, err := compose.Split(intent)
		got := strings.Join(steps, "|")
		if err != nil {
			got = string(fault.From(err).Code)
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", intent, got, want)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(`a then 'b -> c' → d`)
	f.Fuzz(func(t *testing.T, intent string) {
		steps, _ := compose.Split(intent)
		for _, step := range steps {
			if step == "" || !strings.Contains(intent, step) {
				t.Errorf("the step %q is no part of the intent", step)
			}
		}
	})
}

// object requires each of its fields, which are "name:type".
func object(fields ...string) string {
	properties, required := map[string]any{}, []string{}
	for _, field := range fields {
		name, kind, _ := strings.Cut(field, ":")
		if properties[name], required = map[string]any{}, append(required, name); kind != "" {
			properties[name] = map[string]any{"type": kind}
		}
	}
	encoded, _ := json.Marshal(map[string]any{"type": "object", "properties": properties, "required": required})
	return string(encoded)
}

func contract(id, input, output string, effects ...authority.Effect) *index.Contract {
	return &index.Contract{ID: id, Version: "1.0.0", Input: []byte(input), Output: []byte(output), Effects: effects}
}

func TestJoining(t *testing.T) {
	const str = `{"type":"string"}`
	for _, c := range []struct{ name, gives, takes, input, value, want string }{
		{"no schemas", "", "", "", `[1]`, `[1]`},
		{"into the one field", str, object("text:string"), "", `"x"`, `{"text":"x"}`},
		{"unknown into the one field", "", object("n:integer"), "", `9007199254740993`, `{"n":9007199254740993}`},
		{"by name", object("a:string", "b:string", "c:string"), object("b:string", "a:string"), "", `{"a":"1","b":"2","c":"3"}`, `{"a":"1","b":"2"}`},
		{"the only one that fits", object("html:string", "n:integer"), object("text:string"), "", `{"html":"x","n":1}`, `{"text":"x"}`},
		{"whole", object("a:string", "b"), object("data"), "", `{"a":"x","b":1}`, `{"data":{"a":"x","b":1}}`},
		{"unwrapped", object("a:string"), object("data"), "", `{"a":"x"}`, `{"data":"x"}`},
		{"with the caller's field", str, object("value", "path:string"), `{"first":1,"path":"p"}`, `"x"`, `{"path":"p","value":"x"}`},
		{"integer as number", `{"type":"integer"}`, `{"type":["number","null"]}`, "", `1`, `1`},
		{"two that fit", object("a:string", "b:string"), object("text:string"), "", "", `any of its fields ["a" "b"]`},
		{"two to fill", str, object("a:string", "b:string"), "", "", "cannot fill"},
		{"one missing", object("a:string", "z:string"), object("a:string", "b:string"), "", "", `does not give ["b"]`},
		{"none left", str, object("text:string"), `{"text":"x"}`, "", "no field is left"},
		{"types", `{"type":"array"}`, object("text:string"), "", "", "array is not string"},
		{"same name, other type", object("a:integer", "b:string"), object("a:string"), "", "", "integer is not string"},
		{"items", `{"items":{"type":"string"}}`, `{"items":{"type":"object"}}`, "", "", "in each item"},
		{"values", `{"enum":["a"]}`, `{"const":"b"}`, "", "", "none of"},
		{"media", `{"contentMediaType":"text/html"}`, `{"contentMediaType":"image/png"}`, "", "", "text/html is not image/png"},
		{"the caller's field is wrong", str, object("value", "path:string"), `{"path":1}`, "", "field path"},
		{"absent when run", object("a:string"), object("a:string"), "", `{}`, `its output has no "a"`},
	} {
		chain, err := compose.Plan([]*index.Contract{contract("x/one", object("first"), c.gives), contract("x/two", c.takes, "")}, []byte(c.input))
		var got []byte
		if err == nil {
			got, err = chain.Input(1, []byte(c.value))
		}
		if string(got) != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestAFieldThatTwoLaterStepsTakeIsRefused(t *testing.T) {
	later := contract("x/get", object("value", "path"), "")
	_, err := compose.Plan([]*index.Contract{contract("x/one", object("text"), ""), later, later}, []byte(`{"text":1,"path":2}`))
	if !fault.Is(err, fault.Incompatible) || !strings.Contains(err.Error(), "step 2 or step 3") {
		t.Error(err)
	}
}

func Example() {
	chain, _ := compose.Plan([]*index.Contract{
		contract("web/fetch", object("url:string"), `{"type":"object"}`, authority.NetworkConnect),
		contract("json/save", object("data", "path:string"), "", authority.FilesystemWrite, authority.NetworkConnect),
	}, []byte(`{"url":"u","path":"p"}`))
	first, _ := chain.Input(0, nil)
	second, _ := chain.Input(1, []byte(`{"ok":true}`))
	fmt.Printf("%s %v\n%s\n%s\n%s\n", chain.Contract.Name, chain.Contract.Effects, chain.Contract.Input, first, second)
	// Output:
	// web/fetch then json/save [filesystem.write network.connect]
	// {"type":"object","properties":{"path":{"type":"string"},"url":{"type":"string"}},"required":["url","path"]}
	// {"url":"u"}
	// {"data":{"ok":true},"path":"p"}
}
