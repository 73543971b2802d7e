package shareddata

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns the file or folder called name, and fails the test without it.
func Path(t testing.TB, name string) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(source), "..", "..", "..", "shared", "testdata", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("public test data is missing: %v", err)
	}
	return path
}
