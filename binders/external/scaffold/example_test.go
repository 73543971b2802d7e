package scaffold_test

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/capbroker/capbroker/binders/external/scaffold"
)

func ExampleWrite() {
	dir, _ := os.MkdirTemp("", "")
	defer os.RemoveAll(dir)
	project, err := scaffold.Write(filepath.Join(dir, "cargo-binder"), "python", nil)
	fmt.Println(project.Steps[1], err)
	// Output: cap run cargo:greet --approve <nil>
}
