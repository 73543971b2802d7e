package wasm_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/wasm"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/receipts"
)

var hello = wasmtest.Print("hello").Bytes()

func newRig(t *testing.T) *rig.Rig { return rig.New(t, wasm.New(wasm.Options{})) }

func bind(t *testing.T, r *rig.Rig, req binder.Request) *binder.Binding {
	t.Helper()
	binding, err := r.Bind(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return binding
}

func expectRefusal(t *testing.T, r *rig.Rig, req binder.Request, code fault.Code, words string) {
	t.Helper()
	_, err := r.Bind(t.Context(), req)
	if !fault.Is(err, code) || !strings.Contains(err.Error()+" "+fault.From(err).Hint, words) {
		t.Errorf("%s: got %v, want %s with %q", req.Locator, err, code, words)
	}
}

func expectPrinted(t *testing.T, r *rig.Rig, req binder.Request, want string) *receipts.Receipt {
	t.Helper()
	call := rig.Call(req.Locator)
	call.Target, call.Approver = req, nil
	result := r.Complete(t, call)
	if result.Stdout != want {
		t.Errorf("%s printed %q, want %q", req.Locator, result.Stdout, want)
	}
	return result.Receipt
}

func TestFileRunsWithoutApprovalAndLeavesNoHostPath(t *testing.T) {
	r, path := newRig(t), wasmtest.File(t, "hello.wasm", hello)
	receipt := expectPrinted(t, r, binder.Request{Locator: "wasm:" + path}, "hello")
	if want := "wasm:hello.wasm@" + digest.FromBytes(hello).String(); receipt.ImmutableArtifact != want || receipt.Authority.IsOpaque() {
		t.Errorf("artifact %s, authority %+v", receipt.ImmutableArtifact, receipt.Authority)
	}
	expectPrinted(t, r, binder.Request{Locator: receipt.ImmutableArtifact}, "hello")

	first := bind(t, r, binder.Request{Locator: "wasm:" + path})
	t.Chdir(filepath.Dir(wasmtest.File(t, "hello.wasm", hello)))
	for _, locator := range []string{"wasm:hello.wasm", "wasm:./hello.wasm"} {
		other := bind(t, newRig(t), binder.Request{Locator: locator})
		if !reflect.DeepEqual(first.Materials, other.Materials) || !reflect.DeepEqual(first.Workload, other.Workload) {
			t.Errorf("%+v differs from %+v", other, first)
		}
	}
}

func TestRebuiltFileIsBoundAfreshUnlessPinned(t *testing.T) {
	r, path := newRig(t), wasmtest.File(t, "x.wasm", hello)
	req := binder.Request{Locator: "wasm:" + path}
	pinned := binder.Request{Locator: req.Locator, Pins: expectPrinted(t, r, req, "hello").Materials}
	if err := os.WriteFile(path, wasmtest.Print("again").Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	expectPrinted(t, r, req, "again")
	expectPrinted(t, r, pinned, "hello")
	expectRefusal(t, newRig(t), pinned, fault.Integrity, digest.FromBytes(hello).String())
}

func TestPinnedModuleOutlivesItsFileUnderEachSpelling(t *testing.T) {
	r, path, link := newRig(t), wasmtest.File(t, "x.wasm", hello), filepath.Join(t.TempDir(), "link.wasm")
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	first, path := bind(t, r, binder.Request{Locator: "wasm:" + link}), home.Locate(path)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	for _, locator := range []string{"wasm:" + link, "wasm:" + path, first.ImmutableArtifact} {
		bind(t, r, binder.Request{Locator: locator, Pins: first.Materials})
	}
}

func TestFilesThatCannotRun(t *testing.T) {
	r, huge := newRig(t), wasmtest.File(t, "huge.wasm", hello)
	if err := os.Truncate(huge, 1<<30); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		path, words string
		code        fault.Code
	}{
		{wasmtest.File(t, "c.wasm", []byte(wasmtest.Component)), "only core wasip1 modules run", fault.Unsupported},
		{wasmtest.File(t, "js.wasm", wasmtest.Command("", wasmtest.Import{Module: "gojs", Name: "debug"}).Bytes()), "gojs.debug", fault.Unsupported},
		{wasmtest.File(t, "cut.wasm", hello[:40]), "cut short", fault.Integrity},
		{huge, "the limit", fault.TooLarge},
		{t.TempDir(), "not a regular file", fault.Usage},
		{"absent.wasm", "absent.wasm", fault.NotFound},
	} {
		expectRefusal(t, r, binder.Request{Locator: "wasm:" + c.path}, c.code, c.words)
	}
}

func TestURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" || r.URL.RequestURI() != "/hello.wasm?token=secret" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(hello)
	}))
	defer server.Close()
	r, locator := newRig(t), "wasm:http://me:secret@"+server.Listener.Addr().String()+"/hello.wasm?token=secret"
	expectRefusal(t, r, binder.Request{Locator: locator, Offline: true}, fault.Offline, "hello.wasm")
	expectRefusal(t, r, binder.Request{Locator: locator + "@" + digest.FromString("other").String()}, fault.Integrity, "")
	expectRefusal(t, r, binder.Request{Locator: "wasm:" + server.URL + "/absent.wasm"}, fault.NotFound, "absent.wasm")

	receipt := expectPrinted(t, r, binder.Request{Locator: locator}, "hello")
	if recorded, _ := json.Marshal([]any{receipt, bind(t, r, binder.Request{Locator: locator})}); strings.Contains(string(recorded), "secret") {
		t.Errorf("a credential was recorded: %s", recorded)
	}
	server.Close()
	expectPrinted(t, r, binder.Request{Locator: receipt.ImmutableArtifact}, "hello")
	expectPrinted(t, r, binder.Request{Locator: locator + "#sha256=" + digest.FromBytes(hello).Encoded()}, "hello")
}

func reactor(t *testing.T) string {
	return "wasm:" + wasmtest.File(t, "sums.wasm", wasmtest.Module{Funcs: []wasmtest.Func{
		{Name: "_initialize"},
		{Name: "hold", Params: wasmtest.ExternRef},
		{Name: "add", Params: wasmtest.I32 + wasmtest.I32, Results: wasmtest.I32, Code: wasmtest.Local(0) + wasmtest.Local(1) + wasmtest.AddI32},
		{Name: "swap", Params: wasmtest.I64 + wasmtest.F64, Results: wasmtest.F64 + wasmtest.I64, Code: wasmtest.Local(1) + wasmtest.Local(0)},
	}}.Bytes())
}

func TestReactor(t *testing.T) {
	r, locator := newRig(t), reactor(t)
	call := rig.Call(locator)
	call.Symbol, call.Input = "swap", []byte(`{"args":[9007199254740993, 0.5]}`)
	if value := r.Complete(t, call).Value; string(value) != "[0.5,9007199254740993]" {
		t.Errorf("got %s", value)
	}
	expectRefusal(t, r, binder.Request{Locator: locator}, fault.NoSuchSymbol, "add(i32, i32) -> i32, swap(i64, f64) -> (f64, i64)")
	expectRefusal(t, r, binder.Request{Locator: locator, Symbol: "swpa"}, fault.NoSuchSymbol, `did you mean "swap"`)
	expectRefusal(t, r, binder.Request{Locator: locator, Symbol: "hold"}, fault.Unsupported, "externref")
}

func TestMine(t *testing.T) {
	_, candidates, err := newRig(t).Mine(t.Context(), binder.Request{Locator: reactor(t), Describe: true})
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for _, c := range candidates {
		listed = append(listed, fmt.Sprint(c.Path, c.Signature, " ", c.Public))
	}
	if want := "add(i32, i32) -> i32 true; swap(i64, f64) -> (f64, i64) true; _initialize() false; hold(externref) false"; strings.Join(listed, "; ") != want {
		t.Fatalf("listed %q", listed)
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(candidates[1].InputSchema, &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for input, valid := range map[string]bool{"[1, 0.5]": true, `[-1, "NaN"]`: true, "[0.5, 1]": false, "[1]": false, "[1e30, 1]": false} {
		var value any
		if err := json.Unmarshal([]byte(input), &value); err != nil || (resolved.Validate(value) == nil) != valid {
			t.Errorf("the schema misjudges %s", input)
		}
	}
}

// An export of a few bytes can stand for a signature of 1,000 parameters.
func TestMiningIsBounded(t *testing.T) {
	funcs := make([]wasmtest.Func, 1001)
	for i := range funcs {
		funcs[i] = wasmtest.Func{Name: fmt.Sprint("f", i), Params: strings.Repeat(wasmtest.ExternRef, 1000)}
	}
	locator := "wasm:" + wasmtest.File(t, "wide.wasm", wasmtest.Module{Funcs: funcs}.Bytes())
	if _, _, err := newRig(t).Mine(t.Context(), binder.Request{Locator: locator}); !fault.Is(err, fault.TooLarge) {
		t.Errorf("error = %v", err)
	}
}
