package starter_test

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/index/starter"
	"github.com/capbroker/capbroker/internal/abilitydir"
)

func contracts(t *testing.T) (all []*index.Contract) {
	t.Helper()
	for entry, err := range (index.Embedded{starter.FS}).All() {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, entry.Contract)
	}
	if len(all) < 64 {
		t.Fatalf("there are only %d abilities", len(all))
	}
	return all
}

func TestContractsAndExamplesFitTheirSchemas(t *testing.T) {
	for _, c := range contracts(t) {
		if err := c.Validate(); err != nil {
			t.Errorf("%s: %v", c.ID, err)
		}
		if len(c.Examples) == 0 || len(c.Tags) == 0 || c.Output == nil {
			t.Errorf("%s lacks an example, tags or an output schema", c.ID)
		}
	}
}

func TestManifestsAreDescribedAndPinnedAlike(t *testing.T) {
	pins := map[string]string{}
	for _, c := range contracts(t) {
		m, err := abilitydir.Folder{Embedded: starter.FS, Path: c.ID}.Manifest()
		if err != nil {
			t.Fatal(err)
		}
		for _, field := range append(m.Inputs, m.Outputs...) {
			if field.Description == "" {
				t.Errorf("%s does not describe %s", c.ID, field.Name)
			}
		}
		for _, requirement := range m.Run.Requires {
			name, version, exact := strings.Cut(requirement, "==")
			if other, seen := pins[name]; !exact || seen && other != version {
				t.Errorf("%s requires %s, which is inexact or differs from another pin", c.ID, requirement)
			}
			pins[name] = version
		}
		code, err := fs.ReadFile(starter.FS, path.Join(c.ID, m.Run.Module+".py"))
		if !strings.Contains(string(code), "\ndef "+m.Run.Function+"(") {
			t.Errorf("%s: %s lacks %s (%v)", c.ID, m.Run.Module, m.Run.Function, err)
		}
	}
}

func TestEveryModuleIsInSomeFolder(t *testing.T) {
	modules, err := os.ReadDir("python")
	if err != nil {
		t.Fatal(err)
	}
	for _, module := range modules {
		if users, _ := fs.Glob(starter.FS, "*/*/"+module.Name()); len(users) == 0 && !module.IsDir() {
			t.Errorf("no ability uses %s", module.Name())
		}
	}
}

func TestFoldersBehaveAsAFileSystem(t *testing.T) {
	files, err := fs.Sub(starter.FS, "math")
	if err == nil {
		err = fstest.TestFS(files, "solve/capability.yaml", "solve/algebra.py", "solve/formulas.py")
	}
	if err != nil {
		t.Error(err)
	}
	if _, err := fs.Stat(starter.FS, "math/solve/pictures.py"); err == nil {
		t.Error("a folder holds a module that it does not run")
	}
}
