package wasi_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/workload"
)

func callJob(t *testing.T, symbol, input string) *isolation.Job {
	const load, store = "\x28\x02\x00", "\x36\x02\x00"
	job := jobOf(t, wasmtest.Module{Imports: []wasmtest.Import{procExit}, Funcs: []wasmtest.Func{
		{Name: "_initialize", Code: wasmtest.Const(0) + wasmtest.Const(0) + load + wasmtest.Const(7) + wasmtest.AddI32 + store},
		{Name: "initialized", Results: wasmtest.I32, Code: wasmtest.Const(0) + load},
		{Name: "add", Params: wasmtest.I32 + wasmtest.I32, Results: wasmtest.I32, Code: wasmtest.Local(0) + wasmtest.Local(1) + wasmtest.AddI32},
		{Name: "same", Params: wasmtest.I64 + wasmtest.F32 + wasmtest.F64, Results: wasmtest.I64 + wasmtest.F32 + wasmtest.F64, Code: wasmtest.Local(0) + wasmtest.Local(1) + wasmtest.Local(2)},
		{Name: "nothing"},
		{Name: "trap", Code: wasmtest.Unreachable},
		{Name: "exit", Code: wasmtest.Const(3) + wasmtest.Call(0)},
		{Name: "reference", Params: wasmtest.ExternRef},
	}}.Bytes())
	job.Workload.Convention, job.Workload.Symbol, job.Input = workload.Call, symbol, []byte(input)
	return job
}

func TestCallReplies(t *testing.T) {
	for _, c := range [][3]string{
		{"initialized", "", "7"},
		{"nothing", "{}", "null"},
		{"add", "[2, -5]", "-3"},
		{"add", `{"args": [2, 40], "kwargs": {}}`, "42"},
		{"same", "[9223372036854775807, 0.1, 0.1]", "[9223372036854775807,0.1,0.1]"},
		{"same", `[-9007199254740993, "NaN", "-Infinity"]`, `[-9007199254740993,"NaN","-Infinity"]`},
	} {
		job := callJob(t, c[0], c[1])
		expectEnding(t, run(t, job), isolation.Exited, 0)
		if got := text(job.Reply); got != `{"value":`+c[2]+`}` {
			t.Errorf("%s %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestCallExceptions(t *testing.T) {
	for _, c := range []struct {
		symbol, input string
		kind          workload.ExceptionKind
		message       string
	}{
		{"add", "[1]", workload.BadInput, "add(i32, i32) -> i32: it takes 2 arguments"},
		{"add", "[1, 1.5]", workload.BadInput, "argument 2"},
		{"add", `{"a": 1, "b": 2}`, workload.BadInput, "no names"},
		{"reference", "[1]", workload.BadInput, "only numbers"},
		{"trap", "", workload.Raised, "unreachable"},
		{"absent", "", workload.NoSuchSymbol, "absent"},
	} {
		job := callJob(t, c.symbol, c.input)
		expectEnding(t, run(t, job), isolation.Exited, 1)
		var reply workload.Reply
		must(t, json.Unmarshal([]byte(text(job.Reply)), &reply))
		if e := reply.Exception; e == nil || e.Kind != c.kind || !strings.Contains(e.Message, c.message) {
			t.Errorf("%s %s: got %s", c.symbol, c.input, job.Reply)
		}
	}
}

func TestCallThatExitsKeepsItsStatus(t *testing.T) {
	job := callJob(t, "exit", "")
	expectEnding(t, run(t, job), isolation.Exited, 3)
	if text(job.Reply) != "" {
		t.Errorf("replied %s", job.Reply)
	}
}
