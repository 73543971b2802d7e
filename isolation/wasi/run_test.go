package wasi_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/wasi"
	"github.com/capbroker/capbroker/observe"
)

var procExit = wasmtest.Import{Name: "proc_exit", Params: wasmtest.I32}

func TestCommandGetsOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("HOST_SECRET", "x")
	job := goJob(t, "name", "echo|two words \xff", "env", "descriptors", "read|/etc/passwd", "warn|oops", "exit|137")
	job.Env = []string{"A=b=c", "EMPTY="}
	result := run(t, job)
	expectEnding(t, result, isolation.Exited, 137)
	if want := "guest\ntwo words \xff\n[A=b=c EMPTY=]\n0 1 2\n" + badDescriptor + "\nok\n"; text(job.Stdout) != want || text(job.Stderr) != "oops" {
		t.Errorf("stdout %q, stderr %q", job.Stdout, job.Stderr)
	}
	if usage := result.Usage; usage.WallMicros <= 0 || usage.CPUMicros <= 0 || usage.PeakMemoryBytes < 1<<20 {
		t.Errorf("usage %+v", usage)
	}
}

func TestLargeExitStatusIsNotSuccess(t *testing.T) {
	expectEnding(t, run(t, jobOf(t, wasmtest.Command(wasmtest.Const(256)+wasmtest.Call(0), procExit).Bytes())), isolation.Exited, 255)
}

func TestClocksSleepAndRandomnessAreReal(t *testing.T) {
	before := time.Now().UnixMilli()
	lines := strings.Split(output(t, goJob(t, "now", "sleep|30", "now", "random")), "\n")
	first, _ := strconv.ParseInt(lines[0], 10, 64)
	second, _ := strconv.ParseInt(lines[2], 10, 64)
	if first < before || second < first+30 || second > time.Now().UnixMilli() {
		t.Errorf("from %d, the guest saw %d and then %d", before, first, second)
	}
	if again := output(t, goJob(t, "random")); again == lines[3]+"\n" {
		t.Errorf("two runs drew %s", again)
	}
}

func TestBinaryStreamsPassUnchangedInFlatMemory(t *testing.T) {
	sent, received := sha256.New(), sha256.New()
	job := goJob(t, "cat")
	job.Limits.MemoryBytes = 16 << 20
	job.Stdin, job.Stdout = io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), 64<<20), sent), received
	expectEnding(t, run(t, job), isolation.Exited, 0)
	if string(sent.Sum(nil)) != string(received.Sum(nil)) {
		t.Error("the output differs from the input")
	}
}

func TestReaderThatClosesEarlyBreaksThePipe(t *testing.T) {
	yes := wasmtest.Print("y\n")
	yes.Funcs[0].Code = wasmtest.Forever(yes.Funcs[0].Code)
	job := jobOf(t, yes.Bytes())
	job.Stdout = onWrite(func([]byte) error { return io.ErrClosedPipe })
	expectEnding(t, run(t, job), isolation.Signalled, 141)
}

func TestStuckGuestEnds(t *testing.T) {
	for _, step := range stuck {
		t.Run("deadline/"+step, func(t *testing.T) {
			job := goJob(t, step)
			job.Stdin, job.Limits.TimeoutMillis = silentInput(t), 100
			result := run(t, job)
			expectEnding(t, result, isolation.TimedOut, 137)
			if result.Usage.WallMicros < 100_000 {
				t.Errorf("ended early, after %d µs", result.Usage.WallMicros)
			}
		})
		t.Run("cancelled/"+step, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			job := goJob(t, "echo", step)
			job.Stdin, job.Stdout = silentInput(t), onWrite(func([]byte) error { cancel(); return nil })
			result, err := wasi.New(sharedCache).Run(ctx, job)
			must(t, err)
			expectEnding(t, result, isolation.Stopped, 137)
			if !result.Controls[observe.Memory].Enforced {
				t.Errorf("controls were lost: %v", result.Controls)
			}
		})
	}
}

func TestNothingRunsUnlessAdmitted(t *testing.T) {
	module := wasmtest.Command(wasmtest.Const(3)+wasmtest.Const(0)+wasmtest.Const(3)+wasmtest.Call(0)+wasmtest.Drop, wasmtest.Import{Name: "path_create_directory", Params: wasmtest.I32 + wasmtest.I32 + wasmtest.I32, Results: wasmtest.I32})
	module.Data = "ran"
	for i, refusal := range slices.Repeat([]error{errors.New("the disk is full"), nil}, 3) {
		module.StartSection = i < 4
		granted, cache := t.TempDir(), t.TempDir()
		ran := func() bool { _, err := os.Stat(filepath.Join(granted, "ran")); return err == nil }
		job := jobOf(t, module.Bytes())
		job.Mounts = []authority.Mount{{Host: granted, Guest: "/out", Writable: true}}
		if i >= 2 {
			job.Standby, job.Called = true, func() error { return nil }
		}
		job.Admit = func() error {
			eventually(t, "the module is compiled meanwhile", func() bool { return len(cacheFiles(t, cache)) == 2 })
			time.Sleep(50 * time.Millisecond) // room for a worker that would not wait
			if ran() {
				t.Error("the guest ran before admission")
			}
			return refusal
		}
		if _, err := wasi.New(cache).Run(t.Context(), job); !errors.Is(err, refusal) || ran() != (refusal == nil) {
			t.Errorf("case %d: error %v, ran %v", i, err, ran())
		}
	}
}

// A standby's worker is confined before its admission, with a deadline that it cannot move.
func TestASlowAdmissionTakesNothingFromTheDeadline(t *testing.T) {
	t.Parallel()
	backend := wasi.New(sharedCache)
	defer func() { must(t, backend.Close()) }()
	for _, wait := range []time.Duration{70 * time.Millisecond, 700 * time.Millisecond} {
		job := jobOf(t, wasmtest.Command(wasmtest.Forever("")).Bytes())
		var admitted time.Time
		job.Limits.TimeoutMillis, job.Standby = 50, true
		job.Called = func() error { time.Sleep(100 * time.Millisecond); return nil }
		job.Admit = func() error { time.Sleep(wait); admitted = time.Now(); return nil }
		result, err := backend.Run(t.Context(), job)
		must(t, err)
		// Making the instance is the guest's own time, and may come first.
		if expectEnding(t, result, isolation.TimedOut, 137); result.Usage.WallMicros < 50_000 || time.Since(admitted) < time.Millisecond {
			t.Errorf("after a wait of %v, the guest had %v", wait, time.Since(admitted))
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func TestTrapsAreNamed(t *testing.T) {
	inStartSection := wasmtest.Command(wasmtest.Unreachable)
	inStartSection.StartSection = true
	for want, module := range map[string]wasmtest.Module{
		"wasm trap: unreachable in $0()": wasmtest.Command(wasmtest.Unreachable),
		"out of bounds memory access":    wasmtest.Command(wasmtest.Const(1<<16) + "\x28\x02\x00" + wasmtest.Drop),
		"stack overflow":                 wasmtest.Command(wasmtest.Call(0)),
		"failed: unreachable":            inStartSection,
	} {
		result := run(t, jobOf(t, module.Bytes()))
		expectEnding(t, result, isolation.Signalled, 134)
		if !strings.Contains(result.Detail, want) {
			t.Errorf("detail %q lacks %q", result.Detail, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	halfCPU := jobOf(t, wasmtest.Command("").Bytes())
	halfCPU.Limits.CPUs, halfCPU.Required = 0.5, []observe.ControlName{observe.CPU}
	for name, c := range map[string]struct {
		job  *isolation.Job
		code fault.Code
	}{
		"half a CPU":       {halfCPU, fault.Unsupported},
		"no _start":        {jobOf(t, wasmtest.Module{}.Bytes()), fault.NoSuchSymbol},
		"invalid code":     {jobOf(t, wasmtest.Command(wasmtest.Drop).Bytes()), fault.Unsupported},
		"a component":      {jobOf(t, []byte(wasmtest.Component)), fault.Unsupported},
		"a foreign import": {jobOf(t, wasmtest.Command("", wasmtest.Import{Module: "env", Name: "proc_exit", Params: wasmtest.I32}).Bytes()), fault.Unsupported},
		"a wrong type":     {jobOf(t, wasmtest.Command("", wasmtest.Import{Name: "proc_exit"}).Bytes()), fault.Unsupported},
	} {
		if _, err := wasi.New(sharedCache).Run(t.Context(), c.job); !fault.Is(err, c.code) {
			t.Errorf("%s: got %v, want %s", name, err, c.code)
		} else if c.job != halfCPU && !errors.Is(err, isolation.ErrNotStarted) {
			t.Errorf("%s: the error does not say that nothing ran", name)
		}
	}

	halfCPU.Required = []observe.ControlName{observe.Memory, observe.Pids, observe.Deadline}
	if control := run(t, halfCPU).Controls[observe.CPU]; control.Enforced {
		t.Errorf("a CPU limit that does not hold is reported as %+v", control)
	}
}
