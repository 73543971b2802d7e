package wasi

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/stdio"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/wasi/internal/confine"
	"github.com/capbroker/capbroker/isolation/wasi/internal/worker"
	"github.com/capbroker/capbroker/observe"
)

// maxReportBytes is far above what an honest worker sends.
const maxReportBytes = 1 << 20

// process is the broker's hold on one worker.
type process struct {
	*os.Process
	streams         stdio.Pipes
	orders, reports *os.File
	// state and err are set once ended is closed.
	ended chan struct{}
	state *os.ProcessState
	err   error
}

// errLate is for an admission that took longer than the worker's deadline allows for.
var errLate = errors.New("the worker was confined too long before its admission")

// admit lets a standby's worker confine itself, and make its instance, while the intent is written.
// A write fails only if the worker is gone, and then its ending says why.
func (p *process) admit(ctx context.Context, job *isolation.Job) error {
	var sent time.Time
	send := func() {
		if sent.IsZero() && ctx.Err() == nil {
			sent = time.Now()
			_ = json.NewEncoder(p.orders).Encode(worker.Call{Argv: asBytes(job.Argv), Input: job.Input})
		}
	}
	if job.Called != nil {
		if err := job.Called(); err != nil {
			return err
		}
		send()
	}
	if err := job.Admit(); err != nil || ctx.Err() != nil {
		return err
	}
	if !sent.IsZero() && time.Since(sent) > worker.Patience {
		return errLate
	}
	send()
	_, _ = io.WriteString(p.orders, worker.Admission)
	return nil
}

func (b *Backend) supervise(ctx context.Context, job *isolation.Job, order *worker.Order, module *os.File) (isolation.Result, error) {
	p := process{ended: make(chan struct{})}
	defer guest.Tidy(job, &b.reaping, p.close)
	started := make(chan error)
	b.reaping.Go(func() { p.keep(module, started) })
	if err := <-started; err != nil {
		return isolation.Result{}, notStarted(err)
	}
	p.streams.Handed()
	defer context.AfterFunc(ctx, p.kill)()

	_ = json.NewEncoder(p.orders).Encode(order)
	if err := p.admit(ctx, job); err != nil {
		p.kill()
		<-p.ended
		return isolation.Result{}, err
	}
	p.streams.Start(job.Streams())

	confined, last := p.follow(job.Limits.Timeout())
	var state *os.ProcessState
	var err error
	// Nothing that the worker said is a reason to let it go on. But one that could reach only
	// its streams is not waited for: freeing its memory takes longer than most calls.
	awaited := last.Ending == "" || len(job.Mounts) > 0
	if awaited || !order.Lingers || p.Signal(syscall.SIGSTOP) != nil || !p.streams.Collect() {
		p.kill()
	}
	if awaited {
		<-p.ended
		if state, err = p.state, p.err; err == nil {
			last.CPU = state.UserTime() + state.SystemTime()
		}
	}
	p.streams.Wait()
	if err != nil {
		return isolation.Result{}, err
	}
	result, err := conclude(ctx, job, describe(job, confined), last, state)
	if err != nil && confined == nil {
		err = isolation.NotStarted(err)
	}
	return result, err
}

func notStarted(err error) error {
	return isolation.NotStarted(fault.New(fault.Backend, "start the WASM worker: %w", err))
}

// keep starts the worker and reaps it. On Linux the worker dies with the thread that started it.
func (p *process) keep(module *os.File, started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.ended)
	err := p.start(module)
	if started <- err; err == nil {
		p.state, p.err = p.Wait()
	}
}

func (p *process) start(module *os.File) error {
	program, err := worker.Executable()
	if err != nil {
		return err
	}
	if err := p.streams.Open(false); err != nil {
		return err
	}
	var theirOrders, theirReports *os.File
	if theirOrders, p.orders, err = os.Pipe(); err != nil {
		return err
	}
	defer theirOrders.Close()
	if p.reports, theirReports, err = os.Pipe(); err != nil {
		return err
	}
	defer theirReports.Close()
	p.reports.Fd() // now a read blocks its thread, which wakes sooner than through Go's poller
	p.Process, err = os.StartProcess(program, []string{worker.Name}, &os.ProcAttr{
		Dir:   "/",
		Env:   worker.Environment(),
		Files: append(p.streams.Guest, theirOrders, theirReports, module),
		Sys:   worker.Attributes(),
	})
	return err
}

func (p *process) kill() { _ = p.Kill() }

func (p *process) close() {
	if p.Process != nil {
		p.kill()
	}
	p.streams.Close()
	_ = p.orders.Close()
	_ = p.reports.Close()
}

// follow reads the worker's reports. The confinement is nil if the guest never
// started, and the last report has no ending if the worker was killed.
func (p *process) follow(timeout time.Duration) (confined *confine.Applied, last worker.Report) {
	reports := json.NewDecoder(io.LimitReader(p.reports, maxReportBytes))
	var first worker.Report
	if reports.Decode(&first) != nil || first.Confined == nil {
		return nil, first
	}
	began := time.Now()
	defer time.AfterFunc(timeout+worker.Grace, p.kill).Stop()
	if reports.Decode(&last) != nil {
		last = worker.Report{Wall: time.Since(began)}
	}
	return first.Confined, last
}

func conclude(ctx context.Context, job *isolation.Job, controls observe.Controls, last worker.Report, state *os.ProcessState) (isolation.Result, error) {
	result := isolation.Result{
		Ending: last.Ending, ExitCode: last.ExitCode, Detail: last.Detail, Controls: controls,
		Usage: observe.Usage{
			WallMicros:      last.Wall.Microseconds(),
			CPUMicros:       last.CPU.Microseconds(),
			PeakMemoryBytes: last.PeakMemoryBytes,
		},
	}
	switch {
	case last.Failure != nil:
		if controls == nil {
			return isolation.Result{}, isolation.NotStarted(last.Failure)
		}
		return isolation.Result{}, last.Failure
	case last.Reply != nil && job.Reply != nil:
		_, _ = job.Reply.Write(last.Reply) // a refusal is the caller's own doing, as with the streams
		return result, nil
	case last.Ending != "":
		return result, nil
	}
	status := state.Sys().(syscall.WaitStatus)
	switch {
	case ctx.Err() != nil:
		result.Ending = isolation.Stopped
	case controls == nil || !status.Signaled():
		return isolation.Result{}, fault.New(fault.Backend, "the WASM worker failed: %s", state).
			WithHint("its last words, if any, are on the guest's stderr")
	case status.Signal() == syscall.SIGKILL && last.Wall >= job.Limits.Timeout():
		result.Ending = isolation.TimedOut
	default:
		result.Ending, result.Detail = isolation.Signalled, status.Signal().String()
	}
	result.ExitCode = 128 + int(syscall.SIGKILL)
	if status.Signaled() {
		result.ExitCode = 128 + int(status.Signal())
	}
	return result, nil
}
