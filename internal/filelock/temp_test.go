package filelock

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestTempDirRemovesOnlyWhatNoProcessHolds(t *testing.T) {
	base := t.TempDir()
	t.Setenv("TMPDIR", base)
	live, removeLive, err := TempDir()
	if err != nil {
		t.Fatal(err)
	}
	defer removeLive()
	for _, name := range []string{tempPrefix + "dead/inner", "other"} {
		if err := os.MkdirAll(filepath.Join(base, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	_, remove, err := TempDir()
	if err != nil {
		t.Fatal(err)
	}
	remove()
	if left, _ := filepath.Glob(base + "/*"); !slices.Equal(left, []string{live, filepath.Join(base, "other")}) {
		t.Errorf("what is left is %q", left)
	}
}
