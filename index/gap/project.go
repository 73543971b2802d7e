package gap

import (
	"cmp"
	"embed"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
)

//go:embed project
var templates embed.FS

// Project is what WriteProject made.
type Project struct {
	Dir string `json:"dir"`
	// Ability is the id in its contract.
	Ability string   `json:"ability"`
	Files   []string `json:"files"`
}

// WriteProject starts a Go project in dir, which must be new or empty. The gap's
// own words reach only its JSON files, and never its code.
func (g *Gap) WriteProject(dir string) (*Project, error) {
	contract := g.contract()
	if err := contract.Validate(); err != nil {
		return nil, fault.New(fault.Usage, "the gap gives no valid contract: %w", err).WithHint("correct what it requires")
	}
	if present, _ := os.ReadDir(dir); len(present) > 0 {
		return nil, fault.New(fault.Conflict, "%s is not empty", dir).WithHint("give a new folder")
	}
	files, err := g.files(contract)
	if err != nil {
		return nil, err
	}
	project := &Project{Dir: dir, Ability: contract.ID, Files: slices.Sorted(maps.Keys(files))}
	err = os.MkdirAll(dir, 0o755)
	for i := 0; i < len(project.Files) && err == nil; i++ {
		err = os.WriteFile(filepath.Join(dir, project.Files[i]), files[project.Files[i]], 0o644)
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot write the project: %w", err).WithHint("give a folder that you can write to")
	}
	return project, nil
}

func (g *Gap) contract() *index.Contract {
	effects := append([]authority.Effect{authority.EnvironmentRead}, g.Required.EffectsCeiling...)
	slices.Sort(effects)
	return &index.Contract{
		SpecVersion: index.SpecVersion, ID: "custom/" + slug(g.Intent), Version: "0.1.0", Name: g.Intent, Description: g.Intent,
		Input: g.Required.Input, Output: g.Required.Output, Effects: slices.Compact(effects),
		Metadata: index.Metadata{Locator: "wasm:./ability.wasm"},
	}
}

func (g *Gap) files(contract *index.Contract) (map[string][]byte, error) {
	// The empty list of examples shows the author where they go.
	type metadata struct {
		index.Metadata
		Examples []index.Example `json:"examples"`
	}
	type fields index.Contract
	contractFile, err := indented(struct {
		*fields
		Metadata metadata `json:"metadata"`
	}{(*fields)(contract), metadata{contract.Metadata, []index.Example{}}})
	gapFile, gapErr := g.Encode()
	if err := cmp.Or(err, gapErr); err != nil {
		return nil, err
	}
	files := map[string][]byte{"contract.json": contractFile, "gap.json": gapFile}
	blanks := strings.NewReplacer("{{.Ability}}", contract.ID, "{{.InputType}}", goType(g.Required.Input))
	entries, _ := templates.ReadDir("project")
	for _, entry := range entries {
		template, _ := templates.ReadFile("project/" + entry.Name())
		files[strings.TrimSuffix(entry.Name(), ".txt")] = []byte(blanks.Replace(string(template)))
	}
	return files, nil
}

// goType is what a value of the schema decodes into.
func goType(schema json.RawMessage) string {
	var described struct{ Type string }
	_ = json.Unmarshal(schema, &described) // a list of types is any
	return cmp.Or(map[string]string{"object": "map[string]any", "array": "[]any", "string": "string"}[described.Type], "any")
}
