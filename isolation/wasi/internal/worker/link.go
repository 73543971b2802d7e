package worker

import (
	"context"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wasmfile"
)

// link gives the guest the WASI calls that it imports, and no others.
func (g *guest) link(ctx context.Context) error {
	imports := g.code.ImportedFunctions()
	if len(imports) == 0 {
		return nil
	}
	// The interpreter yields wazero's functions without generating code for each.
	stock, err := wasi_snapshot_preview1.NewBuilder(wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())).Compile(ctx)
	if err != nil {
		return err
	}
	offered := stock.ExportedFunctions()
	host := g.engine.NewHostModuleBuilder(wasmfile.WASI)
	var garbage collector
	for _, wanted := range imports {
		module, name, _ := wanted.Import()
		call, known := offered[name]
		if !known || module != wasmfile.WASI ||
			!slices.Equal(call.ParamTypes(), wanted.ParamTypes()) || !slices.Equal(call.ResultTypes(), wanted.ResultTypes()) {
			return fault.New(fault.Unsupported, "the module imports %.200q as %s, which %s does not offer", module+"."+name, signatureOf(wanted), wasmfile.WASI).
				WithHint("build it for wasm32-wasip1")
		}
		host.NewFunctionBuilder().WithGoModuleFunction(adapt(call, &garbage), call.ParamTypes(), call.ResultTypes()).Export(name)
	}
	_, err = host.Instantiate(ctx)
	return err
}

func adapt(call api.FunctionDefinition, garbage *collector) api.GoModuleFunc {
	const notImplemented, crossDevice = 52, 75
	stock := call.GoFunction().(api.GoModuleFunction)
	moves := call.Name() == "path_rename" || call.Name() == "path_link"
	return func(ctx context.Context, caller api.Module, stack []uint64) {
		garbage.tick()
		stock.Call(ctx, caller, stack)
		// Between two grants, programs know to copy only if they are told EXDEV.
		if moves && stack[0] == notImplemented {
			stack[0] = crossDevice
		}
	}
}

func signatureOf(function api.FunctionDefinition) wasmfile.Signature {
	return wasmfile.Signature{Params: function.ParamTypes(), Results: function.ResultTypes()}
}
