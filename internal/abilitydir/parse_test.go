package abilitydir_test

import (
	"strings"
	"testing"

	"github.com/capbroker/capbroker/internal/abilitydir"
)

const saved = `name: My Tool
version: 1.10
inputs:
  - name: day
    type: String
    required: true
    default: 2024-01-02
  - {name: n, default: 12345678901234567890, schema: {minimum: 1}}
`

func schemas(text string) (*abilitydir.Manifest, string, error) {
	m, err := abilitydir.Parse([]byte(text), "power")
	if err != nil {
		return nil, "", err
	}
	input, _, err := m.Schemas()
	return m, string(input), err
}

func TestValuesKeepTheirSpelling(t *testing.T) {
	const want = `{"additionalProperties":false,"properties":{"day":{"default":"2024-01-02","type":"string"},` +
		`"n":{"default":12345678901234567890,"minimum":1}},"required":["day"],"type":"object"}`
	for _, text := range []string{saved, "\ufeff---\r\n" + strings.ReplaceAll(saved, "\n", "\r\n")} {
		m, input, err := schemas(text)
		must(t, err)
		if m.ID() != "power/my-tool" || m.Version != "1.10.0" || input != want {
			t.Error(m.ID(), m.Version, input)
		}
	}
}

func TestFieldsByNameAndWhatIsRequired(t *testing.T) {
	m, input, err := schemas("name: a\ninputs: {x: {required: true}, y: }\noutputs: [{name: kept}, {name: spare, required: false}]")
	must(t, err)
	_, output, err := m.Schemas()
	must(t, err)
	if !strings.Contains(input, `{"x":{},"y":{}},"required":["x"]`) || !strings.Contains(string(output), `"required":["kept"]`) {
		t.Error(input, string(output))
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"": "empty",
		"name: a\ninputs: [{name: x, type: integer, default: '2'}]": "line 2: the default is not",
		"name: a\n---\nname: b":                                  "more than one",
		"name: a\ninputs:\n- needed: true":                       "line 3: field needed",
		"name: a\ninputs: {text: string}":                        "line 2: found the text `string` in place of a mapping",
		"name: a\ninputs: {x: {needed: true}}":                   "line 2: field needed",
		"name: a\ninputs: {x: {name: y}}":                        "also named",
		"name: a\ninputs: [{name: x, type: str}]":                `x: the type "str"`,
		"name: a\ninputs: [{name: x}, {name: x}]":                "a name of its own",
		"name: a\ninputs: [{name: x, default: 0x1f}]":            "not a JSON number",
		"name: a\ninputs: [{name: x, default: &a [*a]}]":         "expand too far",
		"name: a\nrun: {module: m, locator: 'oci:x'}":            "only one of",
		"name: a\nrun: {module: 'm:x'}":                          "Python names",
		"name: a\nrun: {module: m, requires: [\"x\\nName: y\"]}": "not a requirement",
	} {
		if _, _, err := schemas(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(saved)
	f.Fuzz(func(t *testing.T, text string) {
		if m, input, err := schemas(text); err == nil && (m.Name == "" || input[0] != '{') {
			t.Error(m, input)
		}
	})
}
