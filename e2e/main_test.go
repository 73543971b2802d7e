//go:build e2e

package e2e

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/imagetest"
)

// scratch is open to the ordinary user, which a test's own TempDir is not.
var scratch, capPath, modulePath string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "cap-e2e"); err != nil {
		log.Fatal(err)
	}
	if err = prepare(); err == nil {
		m.Run()
	}
	removeImages()
	_ = os.RemoveAll(scratch)
	if err != nil {
		log.Fatal(err)
	}
}

func prepare() (err error) {
	if err = os.Chmod(scratch, 0o755); err != nil {
		return err
	}
	if capPath, err = lab.BuildCap(scratch); err != nil {
		return err
	}
	modulePath, err = lab.BuildModule(scratch)
	return err
}

var check = errtest.Check

// tool runs a program that must succeed, and returns its trimmed stdout.
func tool(t *testing.T, name string, args ...string) string {
	t.Helper()
	stdout, err := lab.Output(exec.CommandContext(t.Context(), name, args...))
	check(t, err)
	return stdout
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

func startRegistry(t *testing.T) *lab.Registry {
	t.Helper()
	registry, err := lab.StartRegistry(t.TempDir())
	check(t, err)
	t.Cleanup(registry.Stop)
	return registry
}

// pushBusybox points the tag busybox:1.36 at a new image, and returns the tag's locator.
func pushBusybox(t *testing.T, registry *lab.Registry, layers ...imagetest.Blob) (string, imagetest.Blob) {
	t.Helper()
	image, err := lab.Busybox(layers...)
	check(t, err)
	reference, err := registry.Push("busybox:1.36", image)
	check(t, err)
	return "oci:" + reference, image
}
