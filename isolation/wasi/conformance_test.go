package wasi_test

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/wasi"
	"github.com/capbroker/capbroker/workload"
)

func suite(t *testing.T, backend isolation.Backend, only ...string) *conformance.Report {
	return conformance.RunBackend(t.Context(), registry.Backend{Name: "wasi", Kind: workload.WASI, Backend: backend}, conformance.BackendOptions{Only: only})
}

func TestConformance(t *testing.T) {
	t.Parallel()
	suite(t, wasi.New(sharedCache)).Test(t)
}

// loosened changes each job behind the suite's back.
type loosened struct {
	isolation.Backend
	loosen func(*isolation.Job)
}

func (l loosened) Run(ctx context.Context, job *isolation.Job) (isolation.Result, error) {
	job = new(*job)
	l.loosen(job)
	return l.Backend.Run(ctx, job)
}

func TestConformanceFailsWithAControlOff(t *testing.T) {
	t.Parallel()
	opening := func(guest string) func(*isolation.Job) {
		folder := t.TempDir()
		must(t, os.Mkdir(folder+"/bin", 0o700), os.Mkdir(folder+"/tmp", 0o700))
		return func(job *isolation.Job) { job.Mounts = []authority.Mount{{Host: folder, Guest: guest, Writable: true}} }
	}
	var running sync.WaitGroup
	defer running.Wait()
	for id, loosen := range map[string]func(*isolation.Job){
		"control.read-only-root": opening("/"),
		"control.scratch":        opening("/"),
		"control.descriptors":    opening("/data"),
		"control.variables":      func(job *isolation.Job) { job.Env = append(job.Env, "LEAKED=1") },
		"control.memory":         func(job *isolation.Job) { job.Limits.MemoryBytes *= 2 },
		"control.host-files":     func(job *isolation.Job) { job.Mounts = []authority.Mount{{Host: "/", Guest: "/"}} },
	} {
		running.Go(func() {
			if report := suite(t, loosened{wasi.New(sharedCache), loosen}, id); report.Check(id).Status != conformance.Failed {
				t.Errorf("with its control off:\n%s", report.Text())
			}
		})
	}
}
