package wasm

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rank"
	"github.com/capbroker/capbroker/internal/wasmfile"
	"github.com/capbroker/capbroker/workload"
)

func conventionOf(module *wasmfile.Module, req binder.Request) (workload.Convention, error) {
	if req.Symbol == "" {
		if _, isCommand := module.Export(wasmfile.Start); isCommand || req.Describe {
			return workload.Command, nil
		}
		return "", fault.New(fault.NoSuchSymbol, "the module has no %s; %s", wasmfile.Start, offers(module)).
			WithHint("name an export with --symbol")
	}
	export, found := module.Export(req.Symbol)
	if !found {
		return "", misspelt(module, req.Symbol)
	}
	if !export.Numeric() {
		return "", fault.New(fault.Unsupported, "%q%s takes or returns something other than numbers", export.Name, export.Signature).
			WithHint("export a wrapper that uses i32, i64, f32 and f64")
	}
	return workload.Call, nil
}

func misspelt(module *wasmfile.Module, symbol string) error {
	names := make([]string, len(module.Exports))
	for i, export := range module.Exports {
		names[i] = export.Name
	}
	missing := fault.New(fault.NoSuchSymbol, "the module exports no function %q", symbol)
	nearest := rank.Nearest(symbol, names)
	if len(nearest) == 0 {
		return missing.WithHint("%s", offers(module))
	}
	for i, name := range nearest {
		nearest[i] = fmt.Sprintf("%.100q", name)
	}
	return missing.WithHint("did you mean %s?", strings.Join(nearest, " or "))
}

func offers(module *wasmfile.Module) string {
	if len(module.Exports) == 0 {
		return "it exports no function"
	}
	return "it exports " + strings.Join(summarize(module.Exports), ", ")
}

// summarize lists exports for a person, escaping the names that the module chose.
func summarize(exports []wasmfile.Export) []string {
	const most = 20
	lines := []string{}
	for _, export := range publicFirst(exports)[:min(len(exports), most)] {
		quoted := fmt.Sprintf("%.100q", export.Name)
		lines = append(lines, quoted[1:len(quoted)-1]+export.String())
	}
	if len(exports) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(exports)-most))
	}
	return lines
}

// isPublic is false for what toolchains export for their own use, and for what cannot be called.
func isPublic(export wasmfile.Export) bool {
	return export.Numeric() && !strings.HasPrefix(export.Name, "_")
}

func publicFirst(exports []wasmfile.Export) []wasmfile.Export {
	var public, internal []wasmfile.Export
	for _, export := range exports {
		if isPublic(export) {
			public = append(public, export)
		} else {
			internal = append(internal, export)
		}
	}
	return append(public, internal...)
}

// maxMinedValues bounds a listing, as an export of a few bytes can have a long signature.
const maxMinedValues = 1_000_000

// Mine lists the exported functions, with a schema for each that can be called.
func (*Binder) Mine(_ context.Context, binding *binder.Binding, host binder.Host) ([]binder.Candidate, error) {
	module, err := readStored(host, binding.Workload.Module)
	if err != nil {
		return nil, fault.From(err)
	}
	values := 0
	for _, export := range module.Exports {
		if values += len(export.Params) + len(export.Results); values > maxMinedValues {
			return nil, fault.New(fault.TooLarge, "the module's exports have more than %d parameters and results in all", maxMinedValues).
				WithHint("name an export with --symbol")
		}
	}
	candidates := make([]binder.Candidate, len(module.Exports))
	for i, export := range publicFirst(module.Exports) {
		candidates[i] = binder.Candidate{
			Module: strings.Join(binding.Workload.Entrypoint, " "), Symbol: export.Name, Path: export.Name,
			Kind: "export", Signature: export.String(), Public: isPublic(export),
		}
		if export.Numeric() {
			if candidates[i].InputSchema, err = inputSchema(export.Params); err != nil {
				return nil, err
			}
		}
	}
	return candidates, nil
}

type schema map[string]any

func inputSchema(params []wasmfile.ValueType) (json.RawMessage, error) {
	whole := schema{"type": "array", "minItems": len(params), "maxItems": len(params)}
	items := make([]schema, len(params))
	for i, kind := range params {
		switch kind {
		case wasmfile.I32:
			items[i] = schema{"type": "integer", "minimum": math.MinInt32, "maximum": uint32(math.MaxUint32)}
		case wasmfile.I64:
			items[i] = schema{"type": "integer", "minimum": int64(math.MinInt64), "maximum": uint64(math.MaxUint64)}
		default:
			items[i] = schema{"anyOf": []schema{{"type": "number"}, {"enum": []string{"NaN", "Infinity", "-Infinity"}}}}
		}
		whole["prefixItems"] = items
	}
	return json.Marshal(whole)
}
