package wasmfile_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wasmfile"
	"github.com/capbroker/capbroker/internal/wasmtest"
)

const header = "\x00asm\x01\x00\x00\x00"

func importing(calls ...string) []byte {
	var module wasmtest.Module
	for _, name := range calls {
		module.Imports = append(module.Imports, wasmtest.Import{Name: name})
	}
	return module.Bytes()
}

func TestAuthorityFollowsImports(t *testing.T) {
	for calls, want := range map[string]string{
		"":                                      "[]",
		"fd_read fd_write random_get proc_exit": "[]",
		"fd_readdir path_readlink":              "[filesystem.read]",
		"path_unlink_file":                      "[filesystem.write]",
		"sock_send path_open environ_get fd_tell": "[environment.read filesystem.read filesystem.write network.connect]",
	} {
		got, err := wasmfile.Authority(bytes.NewReader(importing(strings.Fields(calls)...)))
		if err != nil || got.IsOpaque() || fmt.Sprint(got.Effects) != want {
			t.Errorf("%q: got %+v, %v; want %s", calls, got, err, want)
		}
	}
}

func TestEveryCallOfTheEngineIsKnown(t *testing.T) {
	host, err := wasi_snapshot_preview1.NewBuilder(wazero.NewRuntime(t.Context())).Compile(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for name := range host.ExportedFunctions() {
		if _, err := wasmfile.Authority(bytes.NewReader(importing(name))); err != nil {
			t.Error(err)
		}
	}
}

func TestForeignImportsAreNamed(t *testing.T) {
	for want, module := range map[string][]byte{
		`function "env.log"`:                          wasmtest.Command("", wasmtest.Import{Module: "env", Name: "log"}).Bytes(),
		`function "wasi_unstable.fd_write"`:           wasmtest.Command("", wasmtest.Import{Module: "wasi_unstable", Name: "fd_write"}).Bytes(),
		`function "wasi_snapshot_preview1.sock_open"`: importing("fd_write", "sock_open"),
		`function "\x1b[2J.x"`:                        wasmtest.Command("", wasmtest.Import{Module: "\x1b[2J", Name: "x"}).Bytes(),
		`memory "env.m"`:                              []byte(header + "\x02\x0b\x01\x03env\x01m\x02\x01\x01\x02"),
	} {
		if _, err := wasmfile.Authority(bytes.NewReader(module)); !fault.Is(err, fault.Unsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal of %s", err, want)
		}
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	whole := string(wasmtest.Print("hello").Bytes())
	for _, c := range []struct {
		file, message string
		code          fault.Code
	}{
		{wasmtest.Component, "only core wasip1 modules run", fault.Unsupported},
		{"(module)", "text", fault.Unsupported},
		{"", "not a WASM module", fault.Integrity},
		{"<!DOCTYPE html>", "not a WASM module", fault.Integrity},
		{whole[:len(whole)-1], "cut short", fault.Integrity},
		{whole + "\x02\x01\x00", "out of order", fault.Integrity},
		{header + "\x01\x02\x00\x00", "longer than", fault.Integrity},
		{header + "\x01\x01\x01\x60", "shorter than", fault.Integrity},
		{header + "\x03\x02\x01\x00", "no type", fault.Integrity},
		{header + "\x07\x05\x01\x01f\x00\x00", "no function", fault.Integrity},
		{header + "\x01\x05\xff\xff\xff\xff\x0f", "the limit is", fault.TooLarge},
	} {
		if _, err := wasmfile.Read(strings.NewReader(c.file)); !fault.Is(err, c.code) || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%q: got %v, want %s with %q", c.file, err, c.code, c.message)
		}
	}
}

// The authority of a module holds only if it is read as the engine will read it.
func FuzzReadAgreesWithTheEngine(f *testing.F) {
	f.Add(wasmtest.Print("hello").Bytes())
	f.Add(append(importing("path_open", "fd_tell"), "\x00\x03\x01x!"...))
	f.Add(wasmtest.Module{Funcs: []wasmtest.Func{{Name: "f", Params: wasmtest.I32 + wasmtest.F64, Results: wasmtest.F64, Code: wasmtest.Local(1)}}}.Bytes())
	f.Fuzz(func(t *testing.T, file []byte) {
		module, err := wasmfile.Read(bytes.NewReader(file))
		// wazero allocates on the word of any count, and only a worker bounds that.
		if err != nil || hasLongNumber(file) {
			return
		}
		engine := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
		defer engine.Close(t.Context())
		var code wazero.CompiledModule
		func() {
			defer func() { _ = recover() }() // a worker takes the engine's panic as a refusal too
			code, err = engine.CompileModule(t.Context(), file)
		}()
		if code == nil || err != nil {
			return
		}
		for _, function := range code.ImportedFunctions() {
			from, name, _ := function.Import()
			if !slices.Contains(module.Imports, wasmfile.Import{Module: from, Name: name, Kind: "function"}) {
				t.Errorf("the import %s.%s was missed", from, name)
			}
		}
		for name, function := range code.ExportedFunctions() {
			export, found := module.Export(name)
			if !found || !bytes.Equal(export.Params, function.ParamTypes()) || !bytes.Equal(export.Results, function.ResultTypes()) {
				t.Errorf("the export %q was read as %+v", name, export)
			}
		}
	})
}

// hasLongNumber reports whether file may hold a number of more than two bytes.
func hasLongNumber(file []byte) bool {
	for i := 1; i < len(file); i++ {
		if file[i-1]&file[i]&0x80 != 0 {
			return true
		}
	}
	return false
}
