package linux

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

func TestBinaryStreamsAreUnchanged(t *testing.T) {
	data := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	x := newTrial(t)
	x.Stdin = bytes.NewReader(data)
	equal(t, "stdout is stdin", x.guest("cat").stdout == string(data), true)
	equal(t, "stderr", x.guest("warn", "a", "b").stderr, "a b\n")
	equal(t, "/dev/stdout", x.says("write", "/dev/stdout", "reopened"), "reopened")
}

func TestCallTravelsApartFromStdout(t *testing.T) {
	var reply bytes.Buffer
	x := newTrial(t)
	x.Workload.Convention, x.Input, x.Reply = workload.Call, []byte("[1]"), &reply
	equal(t, "stdout", x.says("reply"), "called")
	equal(t, "reply", reply.String(), `{"value":[1]}`)
}

func TestEndingsAreToldApart(t *testing.T) {
	x := newTrial(t)
	exit := x.guest("exit", "137")
	equal(t, "exit 137", exit.Ending, isolation.Exited)
	equal(t, "its status", exit.ExitCode, 137)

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

// Run returns only when every holder of stdout is gone, so returning is the proof.
func TestNothingOutlivesTheGuest(t *testing.T) {
	never, _ := io.Pipe()
	defer never.Close()
	x := newTrial(t)
	x.Stdin = never
	equal(t, "a guest that leaves children behind", x.guest("spawn", "3").ok(), true)

	x.Limits.TimeoutMillis = 300
	equal(t, "one that forks and ignores signals", x.guest("linger").Ending, isolation.TimedOut)
	equal(t, "one that waits on stdin", x.guest("cat").Ending, isolation.TimedOut)
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	x := newTrial(t)
	x.Stdout = writerFunc(func(p []byte) (int, error) { cancel(); return len(p), nil })
	for _, when := range []string{"while it runs", "before it starts"} {
		result, err := x.try(ctx, "linger")
		must(t, err)
		equal(t, when, result.Ending, isolation.Stopped)
	}
}

func TestReaderThatClosesBreaksThePipe(t *testing.T) {
	x := newTrial(t)
	x.Stdout = writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })
	equal(t, "refused", x.refused("broken pipe", "flood", "1000000000"), true)
}

func TestNoCodeRunsUnlessAdmitted(t *testing.T) {
	dir, denied := realTempDir(t), errors.New("no intent")
	x := newTrial(t)
	x.Mounts = []authority.Mount{{Host: dir, Guest: "/out", Writable: true}}
	stdin := strings.NewReader("untouched")
	x.Stdin, x.Admit = stdin, func() error { return denied }
	_, err := x.try(t.Context(), "write", "/out/ran", "x")
	equal(t, "the error", err, denied)
	must(t, x.Close())
	equal(t, "files written", len(names(t, dir)), 0)
	equal(t, "stdin left", stdin.Len(), len("untouched"))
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

func TestProxyPortAndTrustBundle(t *testing.T) {
	accepted := 0
	x := newTrial(t)
	equal(t, "with no proxy", x.refused("connection refused", "dial", isolation.ProxyAddress), true)
	x.TrustBundle = []byte("certificates")
	x.Proxy = func(listener net.Listener) {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			accepted++
			_, _ = io.WriteString(conn, "from the broker")
			conn.Close()
		}
	}
	equal(t, "the answer", x.says("dial", isolation.ProxyAddress, "read"), "from the broker")
	equal(t, "the bundle", x.says("read", isolation.TrustBundlePath), "certificates")
	equal(t, "connections", accepted, 1)

	x.Mounts = []authority.Mount{{Host: "/proc/self/cwd", Guest: "/through-a-link"}}
	_, err := x.try(t.Context(), "exit", "0")
	equal(t, "a failed set-up", fault.Is(err, fault.Backend), true)
}

func TestOwnLoopbackWorks(t *testing.T) { newTrial(t).says("loopback") }

func TestChosenLimitIsEnforcedOrRefused(t *testing.T) {
	x := newTrial(t)
	x.withoutCgroups()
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
