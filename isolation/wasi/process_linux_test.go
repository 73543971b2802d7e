package wasi_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/observe"
)

// broker is a process whose guest has begun a step.
type broker struct {
	*exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Scanner
	worker string // its folder in /proc
}

func startBroker(t *testing.T, timeoutMillis, step string, inherited ...*os.File) *broker {
	t.Helper()
	b := &broker{Cmd: &exec.Cmd{
		Path: "/proc/self/exe", Stderr: os.Stderr, ExtraFiles: inherited, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
		Args: []string{brokerName, sharedCache, goJob(t).Module, timeoutMillis, "echo", step},
		Env:  []string{"HOST_SECRET=x", "GORACE=atexit_sleep_ms=0"},
	}}
	stdout, err := b.StdoutPipe()
	must(t, err)
	b.stdin, err = b.StdinPipe()
	must(t, err, b.Start())
	t.Cleanup(func() { _, _ = b.Process.Kill(), b.Wait() })
	b.stdout = bufio.NewScanner(stdout)
	b.expect(t, "ok")

	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, status := range statuses {
		if content, _ := os.ReadFile(status); strings.Contains(string(content), fmt.Sprintf("\nPPid:\t%d\n", b.Process.Pid)) {
			b.worker = filepath.Dir(status)
			return b
		}
	}
	t.Fatal("the broker has no worker")
	return nil
}

func (b *broker) expect(t *testing.T, line string) {
	t.Helper()
	if b.stdout.Scan(); b.stdout.Text() != line {
		t.Fatalf("the broker printed %q, want %q", b.stdout.Text(), line)
	}
}

func (b *broker) workerIsDead() bool {
	status, err := os.ReadFile(b.worker + "/status")
	return err != nil || strings.Contains(string(status), "State:\tZ")
}

func TestWorkerDiesWithTheBroker(t *testing.T) {
	for _, step := range stuck {
		b := startBroker(t, "600000", step)
		must(t, b.Process.Kill())
		eventually(t, "the worker died in "+step, b.workerIsDead)
	}
}

func TestWorkerDiesAtItsDeadlineThoughTheBrokerIsStopped(t *testing.T) {
	for _, step := range stuck {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			b := startBroker(t, "1000", step)
			must(t, b.Process.Signal(syscall.SIGSTOP))
			eventually(t, "the worker died", b.workerIsDead)
			must(t, b.Process.Signal(syscall.SIGCONT))
			b.expect(t, "timeout")
		})
	}
}

func TestTerminalInterruptDoesNotReachTheWorker(t *testing.T) {
	b := startBroker(t, "600000", "cat")
	must(t, syscall.Kill(-b.Process.Pid, syscall.SIGINT))
	_, err := io.WriteString(b.stdin, "still here\n")
	must(t, err, b.stdin.Close())
	b.expect(t, "still here")
	b.expect(t, "exited")
}

func TestWorkerInheritsNothingAndIsConfined(t *testing.T) {
	leak, err := os.Open(wasmtest.File(t, "leak", nil))
	must(t, err)
	defer leak.Close()
	b := startBroker(t, "600000", "cat", leak, leak, leak, leak)

	environment, err := os.ReadFile(b.worker + "/environ")
	if err != nil || strings.Contains(string(environment), "HOST_SECRET") {
		t.Errorf("environment %q, %v", environment, err)
	}
	descriptors, _ := filepath.Glob(b.worker + "/fd/*")
	threads, _ := filepath.Glob(b.worker + "/task/*/status")
	if len(descriptors) < 3 || len(threads) < 2 {
		t.Fatalf("descriptors %q, threads %q", descriptors, threads)
	}
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); target == leak.Name() {
			t.Errorf("%s is %s", descriptor, target)
		}
	}
	for _, thread := range threads {
		if status, _ := os.ReadFile(thread); !strings.Contains(string(status), "NoNewPrivs:\t1\nSeccomp:\t2\n") {
			t.Errorf("a thread is not confined:\n%s", status)
		}
	}
}

func TestControlsNameTheSecondWall(t *testing.T) {
	job := jobOf(t, wasmtest.Command("").Bytes())
	for _, wall := range []string{"seccomp", "Landlock"} {
		controls := run(t, job).Controls
		if !controls[observe.Syscalls].Enforced || !controls[observe.NoNewPrivileges].Enforced ||
			!strings.Contains(controls[observe.Filesystem].Mechanism, wall) {
			t.Errorf("controls %+v", controls)
		}
		job.Mounts = []authority.Mount{{Host: t.TempDir(), Guest: "/data"}}
	}
}
