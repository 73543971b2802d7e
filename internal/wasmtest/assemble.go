package wasmtest

import (
	"cmp"
	"encoding/binary"

	"github.com/capbroker/capbroker/internal/wasmfile"
)

// Value types, to be joined into the Params and Results of a function.
const (
	I32       = "\x7f"
	I64       = "\x7e"
	F32       = "\x7d"
	F64       = "\x7c"
	ExternRef = "\x6f"
)

// Instructions, to be joined into a function's Code.
const (
	Unreachable = "\x00"
	Drop        = "\x1a"
	AddI32      = "\x6a"
	GrowMemory  = "\x40\x00"
	// GrowTable takes a reference and a count.
	GrowTable = "\xfc\x0f\x00"
)

// Component is an empty preview 2 component.
const Component = "\x00asm\x0d\x00\x01\x00"

// Const pushes an i32 that is not negative.
func Const(n int) string {
	encoded := binary.AppendUvarint([]byte{0x41}, uint64(n))
	if last := len(encoded) - 1; encoded[last]&0x40 != 0 { // it would read as a sign
		encoded[last] |= 0x80
		encoded = append(encoded, 0)
	}
	return string(encoded)
}

// Local pushes a parameter.
func Local(index int) string { return "\x20" + number(index) }

// Call calls a function. Imports are numbered first.
func Call(index int) string { return "\x10" + number(index) }

// Ref pushes a reference to an exported function.
func Ref(index int) string { return "\xd2" + number(index) }

// Forever repeats code.
func Forever(code string) string { return "\x03\x40" + code + "\x0c\x00\x0b" }

// Import is an imported function. Its Module is WASI by default.
type Import struct{ Module, Name, Params, Results string }

// Func is an exported function.
type Func struct {
	Name, Params, Results, Code string
	// Locals is how many i64 variables it declares.
	Locals int
}

// Module has one memory and one empty table, both without a maximum.
type Module struct {
	Imports []Import
	Funcs   []Func
	// Pages is the size that memory starts at; the default is 1.
	Pages int
	// Data is at address 0.
	Data string
	// StartSection runs the first of Funcs when the module is instantiated.
	StartSection bool
}

// Command is a module whose _start is code.
func Command(code string, imports ...Import) Module {
	return Module{Imports: imports, Funcs: []Func{{Name: wasmfile.Start, Code: code}}}
}

// Print is a command that writes text to stdout.
func Print(text string) Module {
	const iovecBytes = 8
	module := Command(Const(1)+Const(0)+Const(1)+Const(1024)+Call(0)+Drop, Import{Name: "fd_write", Params: I32 + I32 + I32 + I32, Results: I32})
	module.Data = string(binary.LittleEndian.AppendUint32([]byte{iovecBytes, 0, 0, 0}, uint32(len(text)))) + text
	return module
}

// Bytes gives the module in the binary format.
func (m Module) Bytes() []byte {
	var types, imports, functions, bodies []string
	exports := []string{sized("memory") + "\x02\x00"}
	for _, entry := range m.Imports {
		imports = append(imports, sized(cmp.Or(entry.Module, wasmfile.WASI))+sized(entry.Name)+"\x00"+number(len(types)))
		types = append(types, "\x60"+sized(entry.Params)+sized(entry.Results))
	}
	for _, f := range m.Funcs {
		index := number(len(types))
		functions, exports = append(functions, index), append(exports, sized(f.Name)+"\x00"+index)
		types = append(types, "\x60"+sized(f.Params)+sized(f.Results))
		bodies = append(bodies, sized("\x01"+number(f.Locals)+I64+f.Code+"\x0b"))
	}
	whole := "\x00asm\x01\x00\x00\x00" + section(1, types...) + section(2, imports...) + section(3, functions...) +
		section(4, "\x70\x00\x00") + section(5, "\x00"+number(cmp.Or(m.Pages, 1))) + section(7, exports...)
	if m.StartSection {
		whole += "\x08" + sized(number(len(imports)))
	}
	return []byte(whole + section(10, bodies...) + section(11, "\x00"+Const(0)+"\x0b"+sized(m.Data)))
}

func number(n int) string { return string(binary.AppendUvarint(nil, uint64(n))) }

func sized(content string) string { return number(len(content)) + content }

func section(id byte, entries ...string) string {
	content := binary.AppendUvarint(nil, uint64(len(entries)))
	for _, entry := range entries {
		content = append(content, entry...)
	}
	return string([]byte{id}) + sized(string(content))
}
