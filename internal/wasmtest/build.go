package wasmtest

import (
	_ "embed"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

//go:embed testdata/guest.go
var goSource []byte

var goGuest = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command(filepath.Join(build.Default.GOROOT, "bin", "go"), "build", "-trimpath", "-ldflags=-s", "-o", "out.wasm", "guest.go")
	cmd.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOFLAGS=")
	return compile(cmd, "guest.go", goSource)
})

// GoGuest builds testdata/guest.go, which does what its arguments say.
func GoGuest(t testing.TB) []byte {
	t.Helper()
	module, err := goGuest()
	if err != nil {
		t.Fatal(err)
	}
	return module
}

// C builds a C file with clang and wasi-libc.
func C(t testing.TB, file string, flags ...string) []byte {
	t.Helper()
	source, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	module, err := compile(exec.Command("clang", append(flags, "--target=wasm32-wasi", "-O2", "-o", "out.wasm", "guest.c")...), "guest.c", source)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func compile(cmd *exec.Cmd, name string, source []byte) (module []byte, err error) {
	if cmd.Dir, err = os.MkdirTemp("", "wasmtest"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(cmd.Dir)
	if err := os.WriteFile(filepath.Join(cmd.Dir, name), source, 0o600); err != nil {
		return nil, err
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return os.ReadFile(filepath.Join(cmd.Dir, "out.wasm"))
}

// File writes a module to a new folder, and returns its path.
func File(t testing.TB, name string, module []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, module, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
