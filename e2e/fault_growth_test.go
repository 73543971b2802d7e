//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/workflow"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/lockfile"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/internal/rootfs"
	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/workload"
)

// growing are jobs, each with a usual size. One prepares its input in a new folder, and returns its work.
var growing = []struct {
	name    string
	usual   int
	prepare func(t testing.TB, dir string, size int) (work func() error)
}{
	{"files in a layer", 300, func(t testing.TB, dir string, size int) func() error {
		return planImage(t, dir, imagetest.Layer(repeat(size, numberedFile)...))
	}},
	{"layers", 10, func(t testing.TB, dir string, size int) func() error {
		return planImage(t, dir, repeat(size, func(n int) imagetest.Blob { return imagetest.Layer(numberedFile(n)) })...)
	}},
	{"files in a wheel", 300, func(t testing.TB, dir string, size int) func() error {
		wheel := wheeltest.Wheel{Name: "many", Files: map[string]string{}}
		for _, file := range repeat(size, numberedFile) {
			wheel.Files[file.Name] = file.Body
		}
		file, store := wheel.Open(t), home.Store(dir)
		return func() error {
			d, err := store.Put(file, "")
			if err != nil {
				return err
			}
			layer := workload.Layer{Digest: d, Format: workload.Wheel, Prefix: "/opt/env", Python: "3.13"}
			tree, err := rootfs.Build(t.Context(), store, workload.Workload{Layers: []workload.Layer{layer}})
			if err != nil {
				return err
			}
			return tree.Close()
		}
	}},
	{"rules in a policy", 100, func(t testing.TB, dir string, size int) func() error {
		rules := lines(size, func(n int) string {
			return fmt.Sprintf(`forbid (principal, action == Action::"bind", resource) when { resource.name == "name-%d" };`, n)
		})
		writeInput(t, dir, policy.FileName, policy.Default+rules)
		return withBroker(broker.Config{Home: dir}, plan(t, broker.Call{Target: broker.Target{Locator: "wasm:" + modulePath}}))
	}},
	{"entries in a lock", 200, func(t testing.TB, dir string, size int) func() error {
		path := writeInput(t, dir, lockfile.Name, "version = 1\n"+lines(size, func(n int) string {
			return fmt.Sprintf("[[artifact]]\nlocator = 'pypi:p%d'\n[[artifact.pin]]\nrole = 'artifact'\npurl = 'pkg:pypi/p%[1]d@1'\ndigest = '%s'", n, digest.FromString(""))
		}))
		return withBroker(broker.Config{Home: dir, LockFile: path}, plan(t, broker.Call{Target: broker.Target{Locator: "wasm:" + modulePath}}))
	}},
	{"steps in a workflow", 30, func(t testing.TB, dir string, size int) func() error {
		t.Chdir(dir)
		writeInput(t, dir, "f", "text")
		request := workflow.Request{Workflow: writeInput(t, dir, "w.md", workflowOf(strings.Repeat(readStep, size))), Caller: workflow.Caller{Approve: true}}
		return withBroker(broker.Config{Home: t.TempDir()}, func(b *broker.Broker) error {
			_, err := workflow.New(b).Execute(t.Context(), request)
			return err
		})
	}},
	{"bytes of input", mebibyte, func(t testing.TB, dir string, size int) func() error {
		call := broker.Call{Target: broker.Target{Locator: "wasm:" + modulePath}, Args: []string{"cat"}, Input: make([]byte, size)}
		return withBroker(broker.Config{Home: dir}, func(b *broker.Broker) error {
			_, err := b.Run(t.Context(), call)
			return err
		})
	}},
}

func repeat[T any](count int, one func(n int) T) (all []T) {
	for n := range count {
		all = append(all, one(n))
	}
	return all
}

func lines(count int, line func(n int) string) string { return strings.Join(repeat(count, line), "\n") }

func numberedFile(n int) imagetest.Entry {
	return imagetest.File(fmt.Sprintf("d%d/f%d", n%7, n), fmt.Sprint(n))
}

func writeInput(t testing.TB, dir, name, content string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func withBroker(config broker.Config, work func(*broker.Broker) error) func() error {
	return func() error {
		b, err := broker.Open(config)
		if err != nil {
			return err
		}
		defer b.Close()
		return work(b)
	}
}

func plan(t testing.TB, call broker.Call) func(*broker.Broker) error {
	return func(b *broker.Broker) error {
		call.Approve = true
		plan, err := b.Plan(t.Context(), call)
		if err == nil && len(plan.Obstacles) > 0 {
			return plan.Obstacles[0]
		}
		return err
	}
}

func planImage(t testing.TB, dir string, layers ...imagetest.Blob) func() error {
	layout := imagetest.WriteDir(t, imagetest.Layout(imagetest.Image(ocispec.ImageConfig{Cmd: []string{"/app"}}, layers...))...)
	return withBroker(broker.Config{Home: dir}, plan(t, broker.Call{Target: broker.Target{Locator: "oci:" + layout}}))
}

// cost is what some work took of this process.
type cost struct{ allocations, bytes, cpu float64 }

func costOf(t testing.TB, work func() error) cost {
	reading := func() cost {
		var memory runtime.MemStats
		var usage unix.Rusage
		runtime.ReadMemStats(&memory)
		_ = unix.Getrusage(unix.RUSAGE_SELF, &usage)
		return cost{float64(memory.Mallocs), float64(memory.TotalAlloc), time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()}
	}
	before := reading()
	if err := work(); err != nil {
		t.Fatal(err)
	}
	after := reading()
	return cost{after.allocations - before.allocations, after.bytes - before.bytes, after.cpu - before.cpu}
}

// tenfold is the cost at ten times the usual size, over that at the usual size.
func tenfold(t testing.TB, usual int, prepare func(testing.TB, string, int) func() error) cost {
	at := func(size int) cost { return costOf(t, prepare(t, home.Locate(t.TempDir()), size)) }
	at(1) // what a process does only once would flatter the ratio
	small, large := at(usual), at(10*usual)
	return cost{large.allocations / small.allocations, large.bytes / small.bytes, large.cpu / small.cpu}
}

// It is not parallel, as it counts for the whole process.
func TestMemoryGrowsNoFasterThanTheJob(t *testing.T) {
	// Slices and maps double, so linear growth can look up to twice as steep. Quadratic is 100.
	const most = 20
	for _, job := range growing {
		t.Run(job.name, func(t *testing.T) {
			ratio := tenfold(t, job.usual, job.prepare)
			t.Logf("%.1f times the allocations, and %.1f times the bytes", ratio.allocations, ratio.bytes)
			if max(ratio.allocations, ratio.bytes) > most {
				t.Errorf("that is over %d", most)
			}
		})
	}
}

func BenchmarkTenTimesTheJob(b *testing.B) {
	for _, job := range growing {
		b.Run(job.name, func(b *testing.B) {
			var sum float64
			for b.Loop() {
				sum += tenfold(b, job.usual, job.prepare).cpu
			}
			b.ReportMetric(sum/float64(b.N), "times-the-CPU")
		})
	}
}
