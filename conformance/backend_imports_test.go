package conformance_test

import (
	"context"
	"os"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/wasi"
	"github.com/capbroker/capbroker/workload"
)

// generous is the WASI backend, but what that will not link runs with the functions of other runtimes.
type generous struct{ *wasi.Backend }

func (g generous) Run(ctx context.Context, job *isolation.Job) (isolation.Result, error) {
	if result, err := g.Backend.Run(ctx, job); err == nil {
		return result, nil
	}
	engine := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())
	defer engine.Close(ctx)
	for _, offer := range []struct {
		module, function string
		parameters       int
	}{{wasi_snapshot_preview1.ModuleName, "sock_open", 3}, {"wasix_32v1", "proc_fork", 2}, {"wasi", "thread-spawn", 1}, {"env", "system", 1}} {
		host, i32 := engine.NewHostModuleBuilder(offer.module), []api.ValueType{api.ValueTypeI32}
		wasi_snapshot_preview1.NewFunctionExporter().ExportFunctions(host)
		host.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(context.Context, []uint64) {}), slices.Repeat(i32, offer.parameters), i32).Export(offer.function)
		if _, err := host.Instantiate(ctx); err != nil {
			return isolation.Result{}, err
		}
	}
	module, err := os.ReadFile(job.Module)
	if err == nil {
		_, err = engine.InstantiateWithConfig(ctx, module, wazero.NewModuleConfig().WithStdout(job.Stdout))
	}
	return isolation.Result{}, err
}

func TestAWASIBackendThatLinksMoreFails(t *testing.T) {
	t.Parallel()
	backend, checks := generous{wasi.New(t.TempDir())}, []string{"control.network", "control.pids", "control.cpu", "control.syscalls"}
	defer backend.Close()
	report := conformance.RunBackend(t.Context(), registry.Backend{Name: "generous", Kind: workload.WASI, Backend: backend}, conformance.BackendOptions{Only: checks})
	for _, id := range checks {
		if report.Check(id).Status != conformance.Failed {
			t.Errorf("%s should fail:\n%s", id, report.Text())
		}
	}
}
