package filelock

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestReleaseFreesALockWhoseDescriptorIsShared(t *testing.T) {
	dir := t.TempDir()
	first, _ := os.Open(dir)
	second, _ := os.Open(dir)
	defer second.Close()
	if err := Take(first, TryExclusive); err != nil {
		t.Fatal(err)
	}
	if err := Take(second, TryShared); !errors.Is(err, ErrBusy) {
		t.Fatalf("a held lock gave %v", err)
	}
	twin, _ := unix.Dup(int(first.Fd()))
	defer unix.Close(twin)
	Release(first)
	if err := Take(second, TryExclusive); err != nil {
		t.Fatal(err)
	}
}
