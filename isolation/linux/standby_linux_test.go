package linux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/identity"
	"github.com/capbroker/capbroker/isolation"
)

// newStandby has a call that comes once its sandbox is ready, and is admitted by admit.
func newStandby(t *testing.T, admit func() error) *trial {
	x := newTrial(t)
	x.Standby, x.Admit = true, admit
	x.Called = func() error { time.Sleep(150 * time.Millisecond); return nil }
	return x
}

// heldAtEntry waits for the process that has these words on its command line to be stopped by a tracer.
func heldAtEntry(t *testing.T, word string) int {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		processes, _ := filepath.Glob("/proc/[0-9]*")
		for _, process := range processes {
			words, _ := os.ReadFile(process + "/cmdline")
			status, _ := os.ReadFile(process + "/status")
			if strings.Contains(string(words), word) && strings.Contains(string(status), "(tracing stop)") {
				pid, _ := strconv.Atoi(filepath.Base(process))
				return pid
			}
		}
	}
	t.Fatal("the command was not loaded before its admission")
	return 0
}

func TestAStandbysCommandIsLoadedButNotStartedBeforeItsAdmission(t *testing.T) {
	t.Parallel()
	for i, ending := range []string{"admitted", "refused", "cancelled", "killed"} {
		granted, name := realTempDir(t), fmt.Sprint("ran-", os.Getpid(), "-", i)
		uid, gid := identity.Guest()
		must(t, os.Chown(granted, uid, gid))
		ran := func() bool { _, err := os.Stat(filepath.Join(granted, name)); return err == nil }
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		refusal := errors.New("the disk is full")
		x := newStandby(t, func() error {
			pid := heldAtEntry(t, name)
			if time.Sleep(50 * time.Millisecond); ran() {
				t.Error("the guest ran before its admission")
			}
			switch ending {
			case "refused":
				return refusal
			case "cancelled":
				cancel()
			case "killed":
				return syscall.Kill(pid, syscall.SIGKILL)
			}
			return nil
		})
		x.Mounts = []authority.Mount{{Host: granted, Guest: "/out", Writable: true}}
		result, err := x.try(ctx, "write", "/out/"+name, "text")
		must(t, x.Close())
		want := map[string]isolation.Ending{"admitted": isolation.Exited, "cancelled": isolation.Stopped, "killed": isolation.Signalled}[ending]
		if result.Ending != want || ran() != (ending == "admitted") || errors.Is(err, refusal) != (ending == "refused") {
			t.Errorf("%s: it ended with %q and %v, and ran is %t", ending, result.Ending, err, ran())
		}
	}
}

func TestAStandbyKeepsItsDeadlineAndNamesAMissingCommand(t *testing.T) {
	t.Parallel()
	x := newStandby(t, func() error { return nil })
	equal(t, "the output", x.says("echo", "said"), "said")
	x.Limits.TimeoutMillis = 100
	equal(t, "the ending", x.guest("sleep", "600000").Ending, isolation.TimedOut)
	x.Argv = []string{"absent"}
	if _, err := x.try(t.Context()); !fault.Is(err, fault.NoSuchSymbol) {
		t.Errorf("got %v", err)
	}
}
