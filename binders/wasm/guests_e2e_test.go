//go:build e2e

package wasm_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wasmtest"
)

func TestCCommand(t *testing.T) {
	out, top := t.TempDir(), filepath.Dir(wasmtest.File(t, "secret", nil))
	in := filepath.Join(top, "in")
	if err := errors.Join(os.Mkdir(in, 0o700), os.WriteFile(in+"/kept", []byte("kept"), 0o600), os.Symlink("../secret", in+"/escape")); err != nil {
		t.Fatal(err)
	}
	call := rig.Call("wasm:"+wasmtest.File(t, "copy.wasm", wasmtest.C(t, "testdata/command.c")), "/out", "/in", "7")
	call.Stdin = strings.NewReader("abc")
	call.Grants.Mounts = []authority.Mount{{Host: out, Guest: "/out", Writable: true}, {Host: in, Guest: "/in"}}
	result := newRig(t).Attempt(t, call)
	if code := result.Receipt.ExitCode; code == nil || *code != 7 || result.Stdout != "copy b 3\n" {
		t.Fatalf("%v: stdout %q, stderr %q", result.Err, result.Stdout, result.Stderr)
	}
	for path, want := range map[string]string{out + "/made/copy": "abc", in + "/kept": "kept"} {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q, %v", path, got, err)
		}
	}
}

func TestCReactor(t *testing.T) {
	r := newRig(t)
	call := rig.Call("wasm:" + wasmtest.File(t, "next.wasm", wasmtest.C(t, "testdata/reactor.c", "-mexec-model=reactor")))
	call.Symbol, call.Input = "next", []byte("[9007199254740992]")
	if result := r.Complete(t, call); string(result.Value) != "9007199254740993" || result.Stdout != "called\n" {
		t.Errorf("value %s, stdout %q", result.Value, result.Stdout)
	}
	call.Symbol, call.Input = "hoard", nil
	if result := r.Attempt(t, call); result.Receipt.Reason != "out_of_memory" {
		t.Errorf("got %v", result.Err)
	}
}

func TestGoCommand(t *testing.T) {
	out := t.TempDir()
	call := rig.Call("wasm:"+wasmtest.File(t, "guest.wasm", wasmtest.GoGuest(t)), "name", "env", "write|/out/f|x", "cat")
	call.Stdin = strings.NewReader("input")
	call.Grants = authority.Grants{Env: map[string]string{"A": "b"}, Mounts: []authority.Mount{{Host: out, Guest: "/out", Writable: true}}}
	result := newRig(t).Complete(t, call)
	if files := result.Receipt.Observed.Files; result.Stdout != "guest\n[A=b]\nok\ninput" || len(files) != 1 || files[0].Path != "/out/f" {
		t.Errorf("stdout %q, files %+v", result.Stdout, files)
	}
}
