//go:build e2e

package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/capbroker/capbroker/internal/shareddata"
)

// conforms checks a field of a document, or all of it, against a published schema.
func (s shell) conforms(document []byte, field, schemaName string) {
	s.Helper()
	saved, err := os.ReadFile(shareddata.Path(s.T, "schemas/"+schemaName+".schema.json"))
	s.must(err)
	var schema jsonschema.Schema
	s.must(json.Unmarshal(saved, &schema))
	resolved, err := schema.Resolve(nil)
	s.must(err)
	var value map[string]any
	s.must(json.Unmarshal(document, &value))
	if field != "" {
		value = value[field].(map[string]any)
	}
	s.must(resolved.Validate(value))
}

func TestGapsAndChainsFitThePublishedSchemas(t *testing.T) {
	s := newShell(t)
	for _, args := range [][]string{
		{"gap", "日本語"},
		{"gap", "slugify text then encrypt it", "--effect", "network.connect", "--effect", "network.connect", "--input-schema", `{"type":"string"}`},
	} {
		document, err := s.cap(args...).Output()
		s.must(err)
		s.conforms(document, "", "capability-gap")
	}
	document, _ := s.cap("need", "encrypt text", "--input", `{"text":"x"}`, "-o", "json").Output()
	s.conforms(document, "gap", "capability-gap")
	document, err := s.cap("compose-intent", "normalize text then slugify text", "--input", `{"text":"x"}`, "-o", "json").Output()
	s.must(err)
	s.conforms(document, "contract", "capability-manifest")
}

func TestClosingAGap(t *testing.T) {
	s, work := newShell(t), t.TempDir()
	gapFile, dir := filepath.Join(work, "missing.json"), filepath.Join(work, "missing-capability")
	s.must(s.cap("gap", "missing outcome", "--out", gapFile).Run())
	s.must(s.cap("build-gap", gapFile, dir).Run())
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(dir, name))
		s.must(err)
		return string(content)
	}
	s.conforms([]byte(read("gap.json")), "", "capability-gap")
	s.conforms([]byte(read("contract.json")), "", "capability-manifest")
	edit := func(name, old, replacement string) {
		s.must(os.WriteFile(filepath.Join(dir, name), []byte(strings.Replace(read(name), old, replacement, 1)), 0o600))
	}
	expect := func(script string, succeeds bool, printed string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), "sh", "-ec", script)
		command.Dir, command.Env = dir, append(os.Environ(), "CAP_HOME="+s.home, "GOPROXY=off", "GOFLAGS=")
		if out, err := command.CombinedOutput(); (err == nil) != succeeds || !strings.Contains(string(out), printed) {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
	}
	const need = `cap need "missing outcome" --input '{"n":9007199254740993}'`

	expect("GOOS=wasip1 GOARCH=wasm go build -o ability.wasm . && go vet", true, "")
	expect("go test", false, "add an example")
	edit("contract.json", `"examples": []`, `"examples": [{"input": {"n": 1}, "output": [{"n": 1}]}]`)
	expect("go test", false, "not written yet")
	expect(need, false, "no ability")

	edit("ability.go", `import "errors"`, "")
	edit("ability.go", `nil, errors.New("the ability is not written yet")`, "[]any{input}, nil")
	_, commands, _ := strings.Cut(read("README.md"), "```sh\n")
	commands, _, _ = strings.Cut(commands, "```")
	expect(commands, true, "custom/missing-outcome")
	expect(need, true, `[{"n":9007199254740993}]`)
}
