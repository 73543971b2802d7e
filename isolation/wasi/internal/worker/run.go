package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"github.com/capbroker/capbroker/internal/wasmfile"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/workload"
)

func (w *worker) run(ctx context.Context, g *guest, input []byte) Report {
	ctx = experimental.WithMemoryAllocator(ctx, w)
	var report Report
	if w.order.Symbol == "" {
		_, err := g.invoke(ctx, wasmfile.Start, nil)
		report = ended(err)
	} else {
		report = g.call(ctx, w.order.Symbol, input)
	}
	if report.ExitCode != 0 && w.memory.refused != 0 {
		return w.memory.refusal(w.memory.refused)
	}
	return report
}

// invoke is where the guest's code first runs.
func (g *guest) invoke(ctx context.Context, export string, args []uint64) ([]uint64, error) {
	if !g.inert {
		g.admit()
	}
	instance, err := g.engine.InstantiateModule(ctx, g.code, g.config)
	if err != nil {
		return nil, err
	}
	function := instance.ExportedFunction(export)
	g.admit()
	initialize := instance.ExportedFunction(wasmfile.Initialize)
	if initialize != nil && export != wasmfile.Start && export != wasmfile.Initialize {
		if _, err := initialize.Call(ctx); err != nil {
			return nil, err
		}
	}
	return function.Call(ctx, args...)
}

func (g *guest) call(ctx context.Context, symbol string, input []byte) Report {
	export, found := g.code.ExportedFunctions()[symbol]
	if !found {
		return raised(workload.Exception{Kind: workload.NoSuchSymbol, Type: "LinkError", Message: fmt.Sprintf("the module exports no function %q", symbol)})
	}
	signature := signatureOf(export)
	args, err := decodeArguments(input, signature)
	if err != nil {
		return raised(workload.Exception{Kind: workload.BadInput, Type: "TypeError", Message: fmt.Sprintf("%s%s: %v", symbol, signature, err)})
	}
	results, err := g.invoke(ctx, symbol, args)
	if err == nil {
		return replied(0, workload.Reply{Value: encodeResults(results, signature.Results)})
	}
	report := ended(err)
	if report.Ending == isolation.Exited {
		return report
	}
	trap := raised(trapOf(err))
	trap.Detail = report.Detail
	return trap
}

func raised(exception workload.Exception) Report {
	return replied(1, workload.Reply{Exception: &exception})
}

func replied(status int, reply workload.Reply) Report {
	document, _ := json.Marshal(reply) // encodeResults gives valid JSON
	return Report{Ending: isolation.Exited, ExitCode: status, Reply: document}
}

// ended reads how the guest stopped. A trap is an abort, as in other runtimes.
func ended(err error) Report {
	if err == nil {
		return Report{Ending: isolation.Exited}
	}
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		// A shell keeps one byte of a status, which must not turn 256 into success.
		return Report{Ending: isolation.Exited, ExitCode: int(min(exit.ExitCode(), 255))}
	}
	trap := trapOf(err)
	detail := "wasm trap: " + trap.Message
	if len(trap.Frames) > 0 {
		detail += " in " + trap.Frames[len(trap.Frames)-1]
	}
	return Report{Ending: isolation.Signalled, ExitCode: 128 + int(syscall.SIGABRT), Detail: detail}
}

func trapOf(err error) workload.Exception {
	const maxFrames = 30
	message, trace, _ := strings.Cut(err.Error(), "\nwasm stack trace:\n")
	trace, _, _ = strings.Cut(trace, "\n\n") // a Go stack trace may follow
	trap := workload.Exception{Kind: workload.Raised, Type: "trap", Message: printable(strings.Replace(message, "wasm error: ", "", 1))}
	for line := range strings.Lines(trace) {
		if len(trap.Frames) < maxFrames {
			trap.Frames = append(trap.Frames, printable(strings.TrimPrefix(strings.TrimSpace(line), ".")))
		}
	}
	slices.Reverse(trap.Frames)
	return trap
}

// printable bounds and escapes text that holds names chosen by the module.
func printable(text string) string {
	quoted := strconv.Quote(fmt.Sprintf("%.200s", text))
	return quoted[1 : len(quoted)-1]
}
