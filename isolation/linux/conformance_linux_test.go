package linux_test

import (
	"context"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/linux"
	"github.com/capbroker/capbroker/isolation/linux/internal/spawn"
	"github.com/capbroker/capbroker/workload"
)

// subject is the backend, with a way to loosen each job behind the suite's back.
type subject struct {
	*linux.Backend
	loosen func(*isolation.Job)
}

func (s *subject) Run(ctx context.Context, job *isolation.Job) (isolation.Result, error) {
	if s.loosen != nil {
		job = new(*job)
		s.loosen(job)
	}
	return s.Backend.Run(ctx, job)
}

func omitting(stages ...string) func(*subject) { return func(s *subject) { s.Omit(stages...) } }

func weakening(weaken func(*spawn.Spec)) func(*subject) {
	return func(s *subject) { s.Weaken(weaken) }
}

func loosening(loosen func(*isolation.Job)) func(*subject) {
	return func(s *subject) { s.loosen = loosen }
}

// switches has, for each check of a control, a way to switch just that control off.
var switches = map[string]func(*subject){
	"control.network": weakening(func(spec *spawn.Spec) {
		spec.Namespaces &^= unix.CLONE_NEWNET
		spec.Setup.Omit("start the loopback device")
	}),
	"control.read-only-root": omitting("make the root read-only"),
	"control.host-files": func(s *subject) {
		s.Omit("pivot to the root", "detach the host's tree", "enter the working folder")
		s.loosen = func(job *isolation.Job) { job.Env = append(job.Env, "PATH=bin") }
	},
	"control.scratch": loosening(func(job *isolation.Job) { job.Limits.ScratchBytes *= 64 }),
	"control.identity": weakening(func(spec *spawn.Spec) {
		spec.IDs = spawn.IDMap{HostUID: os.Geteuid(), HostGID: os.Getegid()}
		spec.Setup.Omit("become the guest")
	}),
	"control.capabilities":      omitting("drop capabilities"),
	"control.no-new-privileges": omitting("forbid new privileges", linux.FilterStage),
	"control.syscalls":          omitting(linux.FilterStage),
	"control.namespaces":        weakening(func(spec *spawn.Spec) { spec.Namespaces &^= unix.CLONE_NEWIPC }),
	"control.variables":         loosening(func(job *isolation.Job) { job.Env = append(job.Env, "LEAKED=1") }),
	"control.descriptors":       weakening(func(spec *spawn.Spec) { spec.Files = append(spec.Files, spec.Files[0]) }),
	"control.memory":            loosening(func(job *isolation.Job) { job.Limits.MemoryBytes *= 2 }),
	"control.pids":              loosening(func(job *isolation.Job) { job.Limits.Pids *= 2 }),
	"control.cpu":               loosening(func(job *isolation.Job) { job.Limits.CPUs = 2 }),
	"control.deadline":          loosening(func(job *isolation.Job) { job.Limits.TimeoutMillis *= 600 }),
}

func TestConformance(t *testing.T) {
	home := rig.TempDir(t)
	suite := func(adjust func(*subject), only ...string) *conformance.Report {
		s := &subject{Backend: linux.New()}
		defer s.Close()
		adjust(s)
		return conformance.RunBackend(t.Context(), registry.Backend{Name: "linux", Kind: workload.Linux, Backend: s}, conformance.BackendOptions{Home: home, Only: only})
	}
	whole := suite(func(*subject) {})
	whole.Test(t)
	if i := slices.IndexFunc(whole.Checks, func(c conformance.Check) bool { return c.Status != conformance.Passed }); i >= 0 {
		t.Fatalf("%+v", whole.Checks[i])
	}

	// These mostly wait, so they all run at once.
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		suite(func(s *subject) { s.WithoutCgroups() }, "control.memory", "control.pids", "control.cpu", "report").Test(t)
	})
	for id, off := range switches {
		running.Go(func() {
			if report := suite(off, id); report.Passed || report.Check(id).Status != conformance.Failed {
				t.Errorf("with its control off:\n%s", report.Text())
			}
		})
	}
	running.Go(func() {
		unpinned := suite(func(s *subject) { s.WithoutCgroups(); s.Omit(linux.FilterStage) }, "control.cpu")
		if unpinned.Passed != (runtime.NumCPU() == 1) {
			t.Errorf("with a guest that can unpin itself:\n%s", unpinned.Text())
		}
	})
}
