package linux

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
)

func TestStdoutCanBeReopened(t *testing.T) {
	equal(t, "/dev/stdout", newTrial(t).says("write", "/dev/stdout", "reopened"), "reopened")
}

func TestEndingsAreToldApart(t *testing.T) {
	x := newTrial(t)
	killed := x.guest("syscall", fmt.Sprint(unix.SYS_KILL), "2", "9")
	equal(t, "a signal", killed.Ending, isolation.Signalled)
	equal(t, "its name", killed.Detail, "SIGKILL")

	x.Limits.Pids = 10
	forked := x.guest("spawn", "20")
	if strings.HasPrefix(forked.Controls[observe.Pids].Mechanism, "cgroup") {
		equal(t, "out of processes", forked.Ending, isolation.ProcessLimit)
	} else {
		equal(t, "out of processes, which only a cgroup reports", forked.ok(), false)
	}
}

func TestCancellationBeforeTheStart(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	result, err := newTrial(t).try(ctx, "linger")
	must(t, err)
	equal(t, "the ending", result.Ending, isolation.Stopped)
}

func TestCommandThatCannotRun(t *testing.T) {
	x := newTrial(t)
	x.file("bin/notes", "not a program")
	for _, argv := range [][]string{{"absent"}, {"/bin"}, {"notes"}, {""}, {}} {
		x.Argv = argv
		if _, err := x.try(t.Context()); !fault.Is(err, fault.NoSuchSymbol) {
			t.Errorf("%q: %v", argv, err)
		}
	}
	x.Argv, x.Workload.Platform = nil, "linux/s390x"
	_, err := x.try(t.Context(), "echo")
	equal(t, "another platform is unsupported", fault.Is(err, fault.Unsupported), true)
}

func TestImageUser(t *testing.T) {
	x := newTrial(t)
	x.file("etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:1234:99::/home/app:/bin/sh\n")
	x.file("etc/group", "staff:x:50:\n")
	for user, want := range map[string]string{
		"": "65534 65534", "root": "65534 65534", "0:0": "65534 65534", "app": "1234 99", "app:staff": "1234 50", "77:88": "77 88",
	} {
		x.Workload.User = user
		equal(t, "USER "+user, x.says("id"), want+" / cap")
	}
	x.Workload.User = "stranger"
	_, err := x.try(t.Context(), "id")
	equal(t, "an unknown user is unsupported", fault.Is(err, fault.Unsupported), true)
}

func TestProxyPortIsClosedWithoutAGrantOrAfterAFailedSetUp(t *testing.T) {
	x := newTrial(t)
	equal(t, "with no proxy", x.refused("connection refused", "dial", isolation.ProxyAddress), true)
	x.Proxy = func(listener net.Listener) { _, _ = listener.Accept() }
	x.Mounts = []authority.Mount{{Host: "/proc/self/cwd", Guest: "/through-a-link"}}
	_, err := x.try(t.Context(), "exit", "0")
	equal(t, "a failed set-up", fault.Is(err, fault.Backend), true)
}

func TestOwnLoopbackWorks(t *testing.T) { newTrial(t).says("loopback") }

func TestChosenLimitIsEnforcedOrRefused(t *testing.T) {
	x := newTrial(t)
	x.WithoutCgroups()
	equal(t, "default memory claims to be enforced", x.guest("exit", "0").Controls[observe.Memory].Enforced, false)

	x.Required = []observe.ControlName{observe.Pids, observe.CPU}
	x.says("exit", "0")
	for _, name := range []observe.ControlName{observe.Memory, observe.CPU} {
		x.Required, x.Limits.CPUs = []observe.ControlName{name}, 0.5
		if _, err := x.try(t.Context(), "exit", "0"); !fault.Is(err, fault.Backend) || fault.From(err).Hint == "" {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestProbeReportsWhatARunGets(t *testing.T) {
	x := newTrial(t)
	probed, err := x.Probe(t.Context())
	must(t, err)
	// A virtual machine that was booted to test one mechanism must not pass on another.
	if want := os.Getenv("CAP_TEST_PIDS_MECHANISM"); want != "" {
		equal(t, "the mechanism", probed[observe.Pids].Mechanism, want)
	}
	for name, control := range x.guest("exit", "0").Controls {
		equal(t, string(name), probed[name].Mechanism, control.Mechanism)
	}
}

func TestConcurrentRunsLeaveNothingBehind(t *testing.T) {
	x := newTrial(t)
	x.says("exit", "0")
	must(t, x.Close())
	before := len(names(t, "/proc/self/fd"))
	var running sync.WaitGroup
	for i := range 8 {
		running.Go(func() {
			for range 10 {
				word := strings.Repeat("x", i+1)
				if result, err := x.try(t.Context(), "echo", word); err != nil || result.stdout != word+"\n" {
					t.Errorf("%+v, %v", result, err)
				}
			}
		})
	}
	running.Wait()
	must(t, x.Close())
	equal(t, "open descriptors", len(names(t, "/proc/self/fd")), before)
	_, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
	equal[error](t, "waiting for a child", err, unix.ECHILD)
}

func names(t *testing.T, dir string) (all []string) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

func TestACommandThatIsBrieflyOpenForWritingRuns(t *testing.T) {
	x := newTrial(t)
	programs, _ := filepath.Glob(x.Root + "/bin/*")
	writer, err := os.OpenFile(programs[0], os.O_WRONLY, 0)
	must(t, err)
	time.AfterFunc(200*time.Millisecond, func() { _ = writer.Close() })
	equal(t, "its output", x.says("write", "/dev/stdout", "ran"), "ran")
}
