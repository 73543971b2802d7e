package wasi

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/wasi/internal/worker"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// Backend is an isolation.Backend for workload.WASI.
type Backend struct {
	cacheDir string
	reaping  sync.WaitGroup
}

// New keeps compiled code in cacheDir, in a folder for each module that is named
// by the hex of its digest and may be deleted at any time. That code runs as it
// is found, so nobody else may be able to write there.
func New(cacheDir string) *Backend { return &Backend{cacheDir: cacheDir} }

// Close waits until the kernel has freed every finished worker.
func (b *Backend) Close() error {
	b.reaping.Wait()
	return nil
}

// trialModule exports a _start that returns.
const trialModule = "\x00asm\x01\x00\x00\x00" + "\x01\x04\x01\x60\x00\x00" + "\x03\x02\x01\x00" +
	"\x07\x0a\x01\x06_start\x00\x00" + "\x0a\x04\x01\x02\x00\x0b"

// Probe compiles and runs a trial module.
func (b *Backend) Probe(ctx context.Context) (observe.Controls, error) {
	folder, remove, err := filelock.TempDir()
	if err != nil {
		return nil, err
	}
	defer remove()
	job := isolation.Job{
		Workload: workload.Workload{Kind: workload.WASI, Convention: workload.Command},
		Module:   filepath.Join(folder, "trial.wasm"),
		Limits:   authority.Limits{}.WithDefaults(),
		Admit:    func() error { return nil },
	}
	if err := os.WriteFile(job.Module, []byte(trialModule), 0o600); err != nil {
		return nil, err
	}
	result, err := b.Run(ctx, &job)
	if err == nil && (result.Ending != isolation.Exited || result.ExitCode != 0) {
		return nil, fault.New(fault.Backend, "a trial WASM module ended with %s, status %d", result.Ending, result.ExitCode)
	}
	return result.Controls, err
}

// Run loads the module in a new worker while the job waits to be admitted.
func (b *Backend) Run(ctx context.Context, job *isolation.Job) (isolation.Result, error) {
	order, err := b.order(job)
	if err != nil {
		return isolation.Result{}, err
	}
	module, err := os.Open(job.Module)
	if err != nil {
		return isolation.Result{}, notStarted(err)
	}
	defer module.Close()
	result, err := b.supervise(ctx, job, order, module)
	if errors.Is(err, errLate) {
		admitted := *job
		admitted.Called, admitted.Admit = nil, func() error { return nil }
		return b.supervise(ctx, &admitted, order, module)
	}
	return result, err
}

func (b *Backend) order(job *isolation.Job) (order *worker.Order, err error) {
	if job.Workload.Kind != workload.WASI {
		return nil, fault.New(fault.Unsupported, "the WASI backend cannot run a %q workload", job.Workload.Kind)
	}
	for _, name := range job.Required {
		if control := bounds(job.Limits)[name]; !control.Enforced {
			return nil, fault.New(fault.Unsupported, "the %s limit cannot be enforced on WASM: %s", name, control.Mechanism).
				WithHint("leave that limit out, or raise it")
		}
	}
	order = &worker.Order{Broker: os.Getpid(), Env: asBytes(job.Env), Mounts: job.Mounts, Limits: job.Limits}
	// Only Linux would kill a stopped worker whose broker has died.
	order.Lingers = job.Standby && runtime.GOOS == "linux"
	if job.Workload.Convention == workload.Call {
		order.Symbol = job.Workload.Symbol
	}
	// The worker does not share the broker's working folder.
	if job.Workload.Module.Validate() == nil {
		order.Module = job.Workload.Module
		order.Cache, err = filepath.Abs(filepath.Join(b.cacheDir, job.Workload.Module.Encoded()))
	}
	return order, err
}

func asBytes(words []string) [][]byte {
	raw := make([][]byte, len(words))
	for i, word := range words {
		raw[i] = []byte(word)
	}
	return raw
}
