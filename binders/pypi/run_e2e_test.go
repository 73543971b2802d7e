//go:build e2e

package pypi_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/binders/pypi"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

// TestLibraryInASiblingWheel needs clang.
func TestLibraryInASiblingWheel(t *testing.T) {
	dir := t.TempDir()
	library := func(name, source string, flags ...string) string {
		out := filepath.Join(dir, name)
		clang := exec.CommandContext(t.Context(), "clang", append([]string{"-shared", "-fPIC", "-o", out, "-xc", "-"}, flags...)...)
		clang.Stdin = strings.NewReader(source)
		if complaint, err := clang.CombinedOutput(); err != nil {
			t.Fatalf("clang: %v\n%s", err, complaint)
		}
		built, err := os.ReadFile(out)
		if err != nil {
			t.Fatal(err)
		}
		return string(built)
	}
	base := wheeltest.Wheel{Name: "base", Files: map[string]string{
		"base/lib/libbase.so": library("libbase.so", "int base(void) { return 41; }"),
	}}
	top := wheeltest.Wheel{Name: "top", Requires: []string{"base"}, Files: map[string]string{
		"top/__init__.py": "import ctypes\ndef answer(): return ctypes.CDLL(__path__[0] + '/libtop.so').top()\n",
		"top/libtop.so": library("libtop.so", "int base(void); int top(void) { return base() + 1; }",
			"-L"+dir, "-lbase", "-Wl,-rpath,$ORIGIN/../base/lib"),
	}}
	if got := newSite(t, wheeltest.Serve(t, base, top).URL).call(t, "pypi:top", "answer"); got != "42" {
		t.Errorf("answer() = %s", got)
	}
}

// TestRealBinaryWheel needs the index that pip is set up with.
func TestRealBinaryWheel(t *testing.T) {
	r := rig.In(t, sharedHome, pypi.New(pypi.Options{}))
	call := rig.Call("pypi:ruff", "format", "--no-cache", "-")
	call.Stdin = strings.NewReader("x=[1,2]\n")
	if got := r.Complete(t, call).Stdout; got != "x = [1, 2]\n" {
		t.Errorf("ruff printed %q", got)
	}
}
