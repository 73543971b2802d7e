package gap_test

import (
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/index/gap"
)

func Example() {
	missing := gap.New("Reverse the words", gap.Required{Input: gap.SchemaOf([]byte(`{"text":"a b"}`))}, nil, nil)
	fmt.Printf("%s %s\n%s\n", missing.Intent, missing.Searched, missing.Required.Input)
	// Output:
	// Reverse the words [native]
	// {"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}
}

func TestParseRefuses(t *testing.T) {
	for saved, want := range map[string]string{
		`[]`:                                "not a gap",
		`{"gapVersion":"9","intent":"x"}`:   "gapVersion",
		`{"gapVersion":"0.1","intent":" "}`: "no intent",
		`{"gapVersion":"0.1","intent":"x","required":{"input":true}}`:             "JSON Schema",
		`{"gapVersion":"0.1","intent":"x","required":{"effectsCeiling":["all"]}}`: "not an effect",
		strings.Repeat(" ", gap.MostBytes+1):                                      "over 1 MiB",
	} {
		if _, err := gap.Parse([]byte(saved)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: %v, want %s", saved, err, want)
		}
	}
}

// FuzzProject checks that any intent survives a round trip, and gives valid code and a valid contract.
func FuzzProject(f *testing.F) {
	f.Add("quote \" and ` and */\nfunc init() { panic(1) } {{.Ability}}")
	f.Add("../../日本語")
	f.Add(strings.Repeat("long", 100))
	f.Fuzz(func(t *testing.T, intent string) {
		saved, _ := gap.New("?"+intent, gap.Required{Input: gap.SchemaOf([]byte(intent))}, nil, nil).Encode()
		missing, err := gap.Parse(saved)
		if err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		if _, err := missing.WriteProject(dir); err != nil {
			t.Fatal(err)
		}
		if _, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, "ability.go"), nil, 0); err != nil {
			t.Error(err)
		}
		saved, _ = os.ReadFile(filepath.Join(dir, "contract.json"))
		if contract, err := index.Parse(saved); err != nil || contract.Validate() != nil || contract.Name != missing.Intent {
			t.Errorf("%v: %s", err, saved)
		}
		if _, err := missing.WriteProject(dir); !fault.Is(err, fault.Conflict) {
			t.Errorf("writing over a project gives %v", err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("\ufeff" + `{"gapVersion":"0.1","intent":"x","required":{"input":{"type":"string"}}}`))
	f.Fuzz(func(t *testing.T, saved []byte) {
		if missing, err := gap.Parse(saved); err == nil {
			if _, err := missing.Encode(); err != nil {
				t.Error(err)
			}
		}
	})
}
