package linux

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/internal/stdio"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/linux/internal/cgroup"
	"github.com/capbroker/capbroker/isolation/linux/internal/spawn"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// Backend runs Linux workloads.
type Backend struct {
	cgroups func() cgroup.Parents
	// tidying is work that no result waits for: teardown, and one sweep.
	tidying sync.WaitGroup
	swept   sync.Once
	// weaken lets tests show that their proof of a control fails without it.
	weaken func(*spawn.Spec)
}

// New returns the backend. It touches nothing until it is used.
func New() *Backend {
	return &Backend{cgroups: sync.OnceValue(func() cgroup.Parents { return cgroup.Locate(cgroup.MountPoint) })}
}

// Close waits until the kernel has torn down every finished sandbox.
func (b *Backend) Close() error {
	b.tidying.Wait()
	return nil
}

// Probe builds a whole sandbox on an empty root, up to executing a command.
func (b *Backend) Probe(ctx context.Context) (observe.Controls, error) {
	root, remove, err := filelock.TempDir()
	if err != nil {
		return nil, err
	}
	defer remove()
	err = os.Chmod(root, 0o755)
	for _, dir := range []string{"proc", "dev", "tmp"} {
		err = errors.Join(err, os.Mkdir(root+"/"+dir, 0o755))
	}
	if err != nil {
		return nil, err
	}
	result, err := b.Run(ctx, &isolation.Job{
		Root: root, Argv: []string{"/absent"}, Limits: authority.Limits{}.WithDefaults(),
		Admit: func() error { return nil },
	})
	if !fault.Is(err, fault.NoSuchSymbol) {
		return nil, errors.Join(err, ctx.Err())
	}
	return result.Controls, nil
}

// Run runs one job in a fresh sandbox.
func (b *Backend) Run(ctx context.Context, job *isolation.Job) (isolation.Result, error) {
	if err := guest.CheckPlatform(job.Workload, runtime.GOARCH); err != nil {
		return isolation.Result{}, err
	}
	group, err := b.cgroups().Create(job.Limits)
	if err != nil {
		return isolation.Result{}, fault.New(fault.Backend, "%w", err)
	}
	var pipes stdio.Pipes
	var sandbox *spawn.Sandbox
	defer func() {
		guest.Tidy(job, &b.tidying, func() {
			pipes.Close()
			if sandbox != nil {
				sandbox.Close()
			}
			group.Remove()
		})
	}()
	if err := pipes.Open(job.Workload.Convention == workload.Call); err != nil {
		return isolation.Result{}, err
	}

	p, err := newPlan(job, group, pipes.Guest)
	defer p.close()
	if err != nil {
		return isolation.Result{}, err
	}
	if b.weaken != nil {
		b.weaken(&p.spec)
	}
	if sandbox, err = spawn.Start(p.spec); err != nil {
		return isolation.Result{}, explain(err, job)
	}
	pipes.Handed()
	b.swept.Do(func() { b.tidying.Go(b.cgroups().Sweep) })

	result, err := supervise(ctx, p, sandbox, group, &pipes)
	if err == nil || fault.Is(err, fault.NoSuchSymbol) {
		result.Controls = p.controls
	}
	return result, err
}

// preloads reports whether a job's guest starts before its admission.
func preloads(job *isolation.Job) bool {
	return job.Preload > 0 && job.Workload.Convention == workload.Call
}

// admit starts the guest: before its admission if it preloads, and otherwise after.
func admit(ctx context.Context, job *isolation.Job, sandbox *spawn.Sandbox) error {
	admitted := func() error {
		if err := job.Admit(); err != nil {
			return err
		}
		return sandbox.SetDeadline(job.Limits.Timeout())
	}
	switch {
	case preloads(job):
		if err := sandbox.SetDeadline(job.Preload); err != nil {
			return err
		}
		sandbox.Release(spawn.Command(guest.CommandOf(job)))
		var called atomic.Bool
		defer called.Store(true)
		go func() {
			if sandbox.AwaitEnd(); !called.Load() {
				job.Lost()
			}
		}()
		return admitted()
	case job.Called != nil:
		if err := job.Called(); err != nil {
			return err
		}
		err := sandbox.ReleaseIf(spawn.Command(guest.CommandOf(job)), func() error {
			if err := admitted(); err != nil || ctx.Err() == nil {
				return err
			}
			return errUnwanted
		})
		if errors.Is(err, errUnwanted) {
			return nil
		}
		return err
	}
	err := admitted()
	if err == nil && ctx.Err() == nil {
		sandbox.Release(spawn.Command(guest.CommandOf(job)))
	}
	return err
}

// errUnwanted is for a call that was cancelled by the time of its admission.
var errUnwanted = errors.New("the call is no longer wanted")

// supervise sees the guest through, and accounts for its end.
func supervise(ctx context.Context, p *plan, sandbox *spawn.Sandbox, group *cgroup.Group, pipes *stdio.Pipes) (isolation.Result, error) {
	job := p.job
	defer context.AfterFunc(ctx, sandbox.Stop)()
	var watch *memoryWatch
	if !group.Has(cgroup.Memory) {
		watch = watchMemory(sandbox, job.Limits.MemoryBytes)
	}
	if err := admit(ctx, job, sandbox); err != nil {
		sandbox.Stop()
		_, _ = sandbox.Wait()
		watch.stop()
		return isolation.Result{}, err
	}
	began := time.Now()
	pipes.Start(job.Streams())
	defer p.serveProxy()()
	outcome, err := sandbox.Wait()
	usage := observe.Usage{WallMicros: time.Since(began).Microseconds(), CPUMicros: outcome.CPU.Microseconds(), PeakMemoryBytes: group.PeakMemory()}
	outOfMemory := watch.stop() || group.OOMKilled()
	cancelled := ctx.Err() != nil
	if !pipes.Collect() {
		sandbox.Stop() // a guest that is held in its exit still has its ends
	}
	pipes.Wait()
	if errors.Is(err, unix.ECANCELED) && cancelled {
		return isolation.Result{Ending: isolation.Stopped, ExitCode: 128 + int(unix.SIGKILL)}, nil
	}
	if err != nil {
		return isolation.Result{}, isolation.NotStarted(explain(err, job))
	}

	result := isolation.Result{Ending: isolation.Exited, ExitCode: outcome.Status.ExitStatus(), Usage: usage}
	if outcome.Status.Signaled() {
		signal := outcome.Status.Signal()
		result.Ending, result.ExitCode, result.Detail = isolation.Signalled, 128+int(signal), unix.SignalName(signal)
	}
	killed := outcome.Status.Signal() == unix.SIGKILL
	switch {
	case outOfMemory:
		result.Ending = isolation.OutOfMemory
	case killed && outcome.TimedOut:
		result.Ending = isolation.TimedOut
	case killed && cancelled:
		result.Ending = isolation.Stopped
	// RLIMIT_NPROC keeps no count of refusals, but a full house is evidence too.
	case result.ExitCode != 0 && (group.ForkRefused() || int64(outcome.Processes) >= job.Limits.Pids):
		result.Ending = isolation.ProcessLimit
	}
	return result, nil
}
