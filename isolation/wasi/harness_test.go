package wasi_test

import (
	"bytes"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/wasi"
	"github.com/capbroker/capbroker/workload"
)

// sharedCache lets the Go guest be compiled once.
var sharedCache string

func TestMain(m *testing.M) {
	if os.Args[0] == brokerName {
		actAsBroker(os.Args[1], os.Args[2], os.Args[3], os.Args[4:])
		return
	}
	var err error
	if sharedCache, err = os.MkdirTemp("", "compiled"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(sharedCache)
	m.Run()
}

func jobAt(file string, module []byte, args ...string) *isolation.Job {
	return &isolation.Job{
		Workload: workload.Workload{Kind: workload.WASI, Convention: workload.Command, Module: digest.FromBytes(module)},
		Module:   file,
		Argv:     append([]string{"guest"}, args...),
		Limits:   authority.Limits{}.WithDefaults(),
		Stdout:   new(bytes.Buffer), Stderr: new(bytes.Buffer), Reply: new(bytes.Buffer),
		Admit: func() error { return nil },
	}
}

func jobOf(t testing.TB, module []byte, args ...string) *isolation.Job {
	t.Helper()
	return jobAt(wasmtest.File(t, "guest.wasm", module), module, args...)
}

func goJob(t testing.TB, steps ...string) *isolation.Job {
	t.Helper()
	return jobOf(t, wasmtest.GoGuest(t), steps...)
}

func run(t testing.TB, job *isolation.Job) isolation.Result {
	t.Helper()
	result, err := wasi.New(sharedCache).Run(t.Context(), job)
	if err != nil {
		t.Fatalf("%v\n%v", err, job.Stderr)
	}
	return result
}

func expectEnding(t testing.TB, got isolation.Result, ending isolation.Ending, status int) {
	t.Helper()
	if got.Ending != ending || got.ExitCode != status {
		t.Fatalf("ended with %s, status %d (%s); want %s, status %d", got.Ending, got.ExitCode, got.Detail, ending, status)
	}
}

func text(stream any) string { return stream.(*bytes.Buffer).String() }

// output runs a job that must succeed.
func output(t testing.TB, job *isolation.Job) string {
	t.Helper()
	expectEnding(t, run(t, job), isolation.Exited, 0)
	return text(job.Stdout)
}

// script is steps of the Go guest, each with the line that it must print.
type script [][2]string

func (s script) check(t *testing.T, mounts ...authority.Mount) {
	t.Helper()
	job := goJob(t)
	job.Mounts = mounts
	for _, step := range s {
		job.Argv = append(job.Argv, step[0])
	}
	lines := strings.Split(output(t, job), "\n")
	for i, step := range s {
		if lines[i] != step[1] {
			t.Errorf("%s: got %q, want %q", step[0], lines[i], step[1])
		}
	}
}

var must = errtest.Check

// onWrite is a stream that calls a function.
type onWrite func([]byte) error

func (f onWrite) Write(p []byte) (int, error) { return len(p), f(p) }

// silentInput is a stdin that never gives a byte or ends.
func silentInput(t testing.TB) *os.File {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { must(t, w.Close(), r.Close()) })
	return r
}

// stuck names the steps at which a guest cannot be asked to stop.
var stuck = []string{"spin", "sleep|600000", "cat"}
