//go:build e2e

package spawn

import (
	"os"
	"os/exec"
	"testing"
)

// A debugger builds without optimisation, and nosplit calls must fit the linker's
// limit then too. Frames are largest on arm64.
func TestInitLinksForADebugger(t *testing.T) {
	build := exec.CommandContext(t.Context(), "go", "build", "-gcflags=all=-N -l", "-o", os.DevNull, "./testdata/embedder")
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}
