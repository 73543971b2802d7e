package lab

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Source names a file or folder of the repository.
func Source(name string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", name)
}

// Output runs a command and returns its trimmed stdout. An error holds both streams.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

// BuildCap builds cap without cgo, into dir, and returns its path.
func BuildCap(dir string) (string, error) {
	path := filepath.Join(dir, "cap")
	build := exec.Command("go", "build", "-C", Source("."), "-o", path, "./cmd/cap")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err := Output(build)
	return path, err
}

// BuildModule compiles guest/guest.c to WASM, into dir, and returns its path.
func BuildModule(dir string) (string, error) {
	path := filepath.Join(dir, "guest.wasm")
	_, err := Output(exec.Command("clang", "--target=wasm32-wasi", "-O2", "-s", "-o", path, Source("e2e/lab/guest/guest.c")))
	return path, err
}
