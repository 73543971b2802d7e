package wasi_test

import (
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/isolation"
)

// BenchmarkCPUBound alternates a whole stoppable run with plain wazero in this
// process, which has the module compiled already and cannot be interrupted.
func BenchmarkCPUBound(b *testing.B) {
	const step = "mix|400000000"
	engine := wazero.NewRuntime(b.Context())
	defer engine.Close(b.Context())
	wasi_snapshot_preview1.MustInstantiate(b.Context(), engine)
	code, err := engine.CompileModule(b.Context(), wasmtest.GoGuest(b))
	must(b, err)
	output(b, goJob(b))
	job := goJob(b, step)

	var plain, stoppable, plainCPU, stoppableCPU time.Duration
	for b.Loop() {
		began, cpuBegan := time.Now(), cpuTime(b)
		_, err := engine.InstantiateModule(b.Context(), code, wazero.NewModuleConfig().WithArgs("guest", step))
		must(b, err)
		switched, cpuSwitched := time.Now(), cpuTime(b)
		output(b, job)
		plain, stoppable = plain+switched.Sub(began), stoppable+time.Since(switched)
		plainCPU, stoppableCPU = plainCPU+cpuSwitched-cpuBegan, stoppableCPU+cpuTime(b)-cpuSwitched
	}
	b.ReportMetric(stoppable.Seconds()/plain.Seconds(), "wall/plain")
	b.ReportMetric(stoppableCPU.Seconds()/plainCPU.Seconds(), "cpu/plain")
}

// cpuTime counts this process and its workers.
func cpuTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func BenchmarkWarmRun(b *testing.B) {
	for name, module := range map[string][]byte{"tiny": wasmtest.Print("hello").Bytes(), "go": wasmtest.GoGuest(b)} {
		b.Run(name, func(b *testing.B) {
			job := jobOf(b, module)
			output(b, job)
			for b.Loop() {
				run(b, job)
			}
		})
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func BenchmarkGigabyteThrough(b *testing.B) {
	const size = 1 << 30
	output(b, goJob(b))
	job := goJob(b, "cat")
	b.SetBytes(size)
	for b.Loop() {
		job.Stdin, job.Stdout = io.LimitReader(endless{}, size), io.Discard
		result := run(b, job)
		expectEnding(b, result, isolation.Exited, 0)
		b.ReportMetric(float64(result.Usage.PeakMemoryBytes)/(1<<20), "guest-MiB")
	}
}
