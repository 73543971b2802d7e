package wasmfile

import (
	"fmt"
	"slices"
	"strings"
)

// The exports that give a WASI module its shape.
const (
	Start      = "_start"      // a command's entry point
	Initialize = "_initialize" // called before any other export of a reactor
)

// Module is the interface of a core module.
type Module struct {
	// StartsItself says that making an instance runs code of the module.
	StartsItself bool
	Imports      []Import
	// Exports holds the functions only, in the module's order.
	Exports []Export
}

// Import is something that a module needs from its host.
type Import struct {
	Module, Name string
	// Kind is "function", "table", "memory", "global" or "tag".
	Kind string
}

// Export is a function that a module offers.
type Export struct {
	Name string
	Signature
}

// Export finds a function by its exact name.
func (m *Module) Export(name string) (Export, bool) {
	i := slices.IndexFunc(m.Exports, func(e Export) bool { return e.Name == name })
	if i < 0 {
		return Export{}, false
	}
	return m.Exports[i], true
}

// ValueType is a type's code in the binary format.
type ValueType = byte

// The value types of WebAssembly 2.0.
const (
	I32       ValueType = 0x7f
	I64       ValueType = 0x7e
	F32       ValueType = 0x7d
	F64       ValueType = 0x7c
	V128      ValueType = 0x7b
	FuncRef   ValueType = 0x70
	ExternRef ValueType = 0x6f
)

// TypeName gives a type as the text format spells it, or "" if it is unknown.
func TypeName(t ValueType) string {
	switch t {
	case I32:
		return "i32"
	case I64:
		return "i64"
	case F32:
		return "f32"
	case F64:
		return "f64"
	case V128:
		return "v128"
	case FuncRef:
		return "funcref"
	case ExternRef:
		return "externref"
	}
	return ""
}

// Signature is a function's type.
type Signature struct{ Params, Results []ValueType }

// Numeric reports whether only numbers go in and out, so that JSON can carry them.
func (s Signature) Numeric() bool {
	return !slices.ContainsFunc(slices.Concat(s.Params, s.Results), func(t ValueType) bool { return t < F64 })
}

// String gives "(i32, i32) -> i64".
func (s Signature) String() string {
	switch len(s.Results) {
	case 0:
		return fmt.Sprintf("(%s)", typeList(s.Params))
	case 1:
		return fmt.Sprintf("(%s) -> %s", typeList(s.Params), typeList(s.Results))
	}
	return fmt.Sprintf("(%s) -> (%s)", typeList(s.Params), typeList(s.Results))
}

func typeList(types []ValueType) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = TypeName(t)
	}
	return strings.Join(names, ", ")
}
