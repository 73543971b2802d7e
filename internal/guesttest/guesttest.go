package guesttest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Binary returns the guest program's bytes. Its commands are listed in guest/main.go.
func Binary(t testing.TB) []byte {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

var build = sync.OnceValues(func() ([]byte, error) {
	if prebuilt := os.Getenv("CAP_TEST_GUEST"); prebuilt != "" {
		// For machines with no Go toolchain, such as a virtual one with another kernel.
		return os.ReadFile(prebuilt)
	}
	dir, err := os.MkdirTemp("", "cap-guest-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	out := filepath.Join(dir, "guest")
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", out, "github.com/capbroker/capbroker/internal/guesttest/guest")
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if output, err := command.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build the guest: %w\n%s", err, output)
	}
	return os.ReadFile(out)
})
