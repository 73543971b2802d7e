package cpython_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/workload"
)

func TestCalls(t *testing.T)        { testCalls(t, sampleRig(t)) }
func TestResultForms(t *testing.T)  { testResultForms(t, sampleRig(t)) }
func TestTaggedInput(t *testing.T)  { testTaggedInput(t, sampleRig(t)) }
func TestFailedCalls(t *testing.T)  { testFailedCalls(t, sampleRig(t)) }
func TestGuestProcess(t *testing.T) { testGuestProcess(t, sampleRig(t)) }

func expectValue(t *testing.T, r *rig.Rig, target, input, want string) {
	t.Helper()
	result := r.Attempt(t, call(target, input))
	if result.Err != nil || string(result.Value) != want || result.Stderr != "" {
		t.Errorf("%s %.200s\n got %.200s (%v) %s\nwant %.200s", target, input, result.Value, result.Err, result.Stderr, want)
	}
}

func expectForms(t *testing.T, r *rig.Rig, forms [][2]string) {
	t.Helper()
	expectFormsOf(t, r, call("sample:evaluate", ""), forms)
}

// expectFormsOf takes pairs of an expression and its JSON, and evaluates them all in one call.
func expectFormsOf(t *testing.T, r *rig.Rig, evaluate registry.Call, forms [][2]string) {
	t.Helper()
	var expressions []string
	for _, form := range forms {
		expressions = append(expressions, form[0])
	}
	input, err := json.Marshal([]string{"[" + strings.Join(expressions, ", ") + "]"})
	check(t, err)
	evaluate.Input = input
	var values []json.RawMessage
	check(t, json.Unmarshal(r.Complete(t, evaluate).Value, &values))
	for i, form := range forms {
		if string(values[i]) != form[1] {
			t.Errorf("%s\n got %.200s\nwant %.200s", form[0], values[i], form[1])
		}
	}
}

func testCalls(t *testing.T, r *rig.Rig) {
	huge := "1" + strings.Repeat("0", 5000)
	for _, c := range [][3]string{
		{"sample:show", "", `"(){}"`},
		{"sample:show", ` [1, "é"]` + "\r\n", `"(1, '\\xe9'){}"`},
		{"sample:show", `{"a": null}`, `"(){'a': None}"`},
		{"sample:show", `{"args": [1], "kwargs": {"args": 2}}`, `"(1,){'args': 2}"`},
		{"sample:show", `{"args": [1], "b": 2}`, `"(){'args': [1], 'b': 2}"`},
		{"sample:add", "[" + huge + ", 0]", huge},
		{"sample:later", `[[1]]`, `[1]`},
		{"sample:count", `[3]`, `[0,1,2]`},
		{"sample:values.Point", `[1, 2]`, `[1,2]`},
		{"sample:Counter.name", `["!"]`, `"Counter!"`},
		{"sample:Counter.negate", `[2]`, `-2`},
		{"sample:Counter.after", `[5]`, `5`},
		{"sample:Counter.after", `{"self": 10, "steps": 2}`, `12`},
		{"sample:Counter.after", `{"args": [2], "kwargs": {"self": {"step": 3}}}`, `6`},
		{"sample:Counter.doubled", `{"self": [4]}`, `8`},
		{"datetime:date.fromordinal", `[1]`, `"0001-01-01"`},
		{"datetime:date.isoweekday", `{"self": [2024, 2, 29]}`, `4`},
	} {
		expectValue(t, r, c[0], c[1], c[2])
	}
}

func testResultForms(t *testing.T, r *rig.Rig) {
	const values = "importlib.import_module('sample.values')."
	expectForms(t, r, [][2]string{
		{"None", `null`},
		{"'é<\\n'", `"é<\n"`},
		{"2**63 + 1", `9223372036854775809`},
		{"[0.1, 1e100, float('nan'), float('inf'), -float('inf')]", `[0.1,1e+100,"NaN","Infinity","-Infinity"]`},
		{"'caf\\udce9!'", `{"$str":["caf",56553,"!"]}`},
		{"[b'hi', bytearray(1), io.BytesIO(b'a\\nb')]", `[{"$bytes":"aGk="},{"$bytes":"AA=="},{"$bytes":"YQpi"}]`},
		{"1 + 2j", `{"$complex":[1.0,2.0]}`},
		{"[datetime.date(2024, 2, 29), datetime.time(1, 2, 3, 4)]", `["2024-02-29","01:02:03.000004"]`},
		{"datetime.datetime(2024, 7, 1, tzinfo=datetime.timezone.utc)", `"2024-07-01T00:00:00+00:00"`},
		{"[datetime.timedelta(1), datetime.timedelta(seconds=-0.5), datetime.timedelta()]", `["PT86400S","-PT0.5S","PT0S"]`},
		{"[decimal.Decimal('1.10'), fractions.Fraction(1, 3)]", `["1.10","1/3"]`},
		{"[pathlib.PurePath('/a b'), uuid.UUID(int=1)]", `["/a b","00000000-0000-0000-0000-000000000001"]`},
		{"ipaddress.ip_interface('192.0.2.1/24')", `"192.0.2.1/24"`},
		{"[{10, 9}, frozenset({'a', 1, None})]", `[[9,10],["a",1,null]]`},
		{"[(1,), range(2), collections.deque('a'), {'k': 1}.items(), map(abs, [-1])]", `[[1],[0,1],["a"],[["k",1]],[1]]`},
		{"(n * n for n in range(3))", `[0,1,4]`},
		{"{1: 'a', None: 'b', 1.5: 'c', datetime.date.min: 'd'}", `{"1":"a","null":"b","1.5":"c","0001-01-01":"d"}`},
		{"{1: 'a', '1': 'b'}", `{"$dict":[[1,"a"],["1","b"]]}`},
		{"{(1, 2): 'a'}", `{"$dict":[[[1,2],"a"]]}`},
		{"[{'$bytes': 'text'}, {'$ref': 'x'}]", `[{"$dict":[["$bytes","text"]]},{"$ref":"x"}]`},
		{"[collections.Counter('aa'), types.SimpleNamespace(a=1)]", `[{"a":2},{"a":1}]`},
		{"[http.HTTPStatus.OK, *" + values + "Colour]", `[200,"red",[1,{"$bytes":"YQ=="}]]`},
		{values + "cyclic()", `{"name":"root","children":[{"$cycle":2}]}`},
		{"type('Table', (), {'to_dict': lambda _: {'a': b''}})()", `{"a":{"$bytes":""}}`},
		{"[[1]] * 2", `[[1],[1]]`},
		{"(lambda a: a.extend([a, a, [a]]) or a)([])", `[{"$cycle":1},{"$cycle":1},[{"$cycle":2}]]`},
		{values + "nested(198)", strings.Repeat("[", 198) + "0" + strings.Repeat("]", 198)},
	})
}

func testTaggedInput(t *testing.T, r *rig.Rig) {
	var inputs, shown []string
	for _, c := range [][2]string{
		{`{"$bytes": "aGk="}`, `b'hi'`},
		{`{"$date": "2024-02-29"}`, `datetime.date(2024, 2, 29)`},
		{`{"$time": "12:30:00"}`, `datetime.time(12, 30)`},
		{`{"$datetime": "2024-02-29T12:30:00Z"}`, `datetime.datetime(2024, 2, 29, 12, 30, tzinfo=datetime.timezone.utc)`},
		{`{"$timedelta": "P1DT1H1M1.5S"}`, `datetime.timedelta(days=1, seconds=3661, microseconds=500000)`},
		{`{"$decimal": "1.10"}, {"$fraction": "1/3"}`, `Decimal('1.10'), Fraction(1, 3)`},
		{`{"$uuid": "00000000000000000000000000000001"}`, `UUID('00000000-0000-0000-0000-000000000001')`},
		{`{"$path": "/a"}, {"$float": "-Infinity"}, {"$complex": [1, 2]}`, `PosixPath('/a'), -inf, (1+2j)`},
		{`[{"$tuple": [{"$set": [[1]]}]}]`, `[({(1,)},)]`},
		{`{"$dict": [[[1], 2], ["$set", 3]]}`, `{(1,): 2, '$set': 3}`},
		{`{"$str": ["caf", 56553]}`, `'caf\udce9'`},
		{`{"$ref": 1}, {"$bytes": "", "other": 1}`, `{'$ref': 1}, {'$bytes': '', 'other': 1}`},
	} {
		inputs, shown = append(inputs, c[0]), append(shown, c[1])
	}
	want, err := json.Marshal("(" + strings.Join(shown, ", ") + "){}")
	check(t, err)
	expectValue(t, r, "sample:show", "["+strings.Join(inputs, ",")+"]", string(want))
}

func testFailedCalls(t *testing.T, r *rig.Rig) {
	for _, c := range []struct {
		target, input string
		kind          workload.ExceptionKind
		says          string
	}{
		{"sample:show", `"text"`, workload.BadInput, "write [value]"},
		{"sample:show", `{"args": "text"}`, workload.BadInput, `"args" must be an array`},
		{"sample:show", `[{"$bytes": "!"}]`, workload.BadInput, "not a valid $bytes"},
		{"sample:show", `[{"$decimal": 1.1}]`, workload.BadInput, "$decimal takes a string"},
		{"sample:show", `[{"$timedelta": "P1M"}]`, workload.BadInput, "as P1DT2H3M4.5S"},
		{"sample:add", `{"c": 1}`, workload.BadInput, "sample.add takes (a: int, b: int = 1)"},
		{"sample:decorated", `[]`, workload.BadInput, "missing 1 required"},
		{"sample:Counter.after", `{"self": [1, 2, 3]}`, workload.BadInput, `arguments go in "self"`},
		{"sample:add", `["a"]`, workload.Raised, "can only concatenate"},
		{"sample:fail_late", ``, workload.Raised, `LookupError: caf\udce9`},
		{"sample.broken:anything", ``, workload.Raised, "absent_dependency"},
		{"sample:Evaluat", ``, workload.NoSuchSymbol, "the nearest names are evaluate"},
		{"sample.absent.deeper:f", ``, workload.NoSuchSymbol, "no module sample.absent.deeper"},
		{"sample:CONSTANT", ``, workload.NoSuchSymbol, "not a function"},
		{"sample:Counter", ``, workload.BadResult, "sample.Counter"},
		{"sample.values:nested", `[5000]`, workload.BadResult, "more than 200 deep"},
	} {
		got := r.Attempt(t, call(c.target, c.input)).Exception
		if got == nil || got.Kind != c.kind || !strings.Contains(got.Type+": "+got.Message, c.says) {
			t.Errorf("%s %s: got %+v, want %s with %q", c.target, c.input, got, c.kind, c.says)
		}
	}
	got := r.Attempt(t, call("sample:fail", "")).Exception
	if got == nil || got.Type != "json.decoder.JSONDecodeError" || len(got.Frames) != 1 ||
		!strings.HasPrefix(got.Frames[0], "sample/__init__.py:") || !strings.HasSuffix(got.Frames[0], " in fail") {
		t.Errorf("got %+v, want only the package's own frame", got)
	}
}

func testGuestProcess(t *testing.T, r *rig.Rig) {
	expectForms(t, r, [][2]string{
		{"sys.pth_ran", `true`},
		{"importlib.import_module('importlib.metadata').version('sample')", `"1.0"`},
		{"[sys.executable, sys.prefix != sys.base_prefix, '' in sys.path]", `["/opt/cap/venv/bin/python",true,false]`},
		{"[getpass.getuser(), os.path.expanduser('~'), os.getcwd()]", `["nobody","/tmp","/tmp"]`},
		{"[locale.getpreferredencoding().upper(), sys.stdout.encoding]", `["UTF-8","utf-8"]`},
		{"[os.path.exists(sample.__spec__.cached), os.path.exists(json.__spec__.cached)]", `[true,true]`},
		{"gc.isenabled()", `true`},
		{"os.environ['OMP_NUM_THREADS']", `"1"`},
	})
	for _, method := range []string{"fork", "spawn", "forkserver"} {
		expectValue(t, r, "sample.process:pool", `["`+method+`"]`, `[1,4,9]`)
	}
	expectValue(t, r, "sample.process:inherited", "", `[false,false]`)
	expectValue(t, r, "sample.process:fork_and_return", "", `"parent"`)

	if got := r.Complete(t, call("sample:noisy", "")); string(got.Value) != `"returned"` ||
		got.Stdout != `{"value": "printed"}`+"\n" || got.Stderr != "warned\n" {
		t.Errorf("a function that prints gave %s, %q and %q", got.Value, got.Stdout, got.Stderr)
	}
	if got := r.Attempt(t, call("sample:leave", "[7]")); got.Stdout != "leaving" || *got.Receipt.ExitCode != 7 || got.Exception != nil {
		t.Errorf("sys.exit(7) gave %q, status %d and %v", got.Stdout, *got.Receipt.ExitCode, got.Exception)
	}
	if got := r.Complete(t, call("sample.process:finish_late", "")); got.Stdout != "thread\natexit\n" {
		t.Errorf("a thread and an exit handler printed %q", got.Stdout)
	}

	for _, how := range []string{"print", "finalizer", "cycle", "wrapper", "c"} {
		if got := r.Complete(t, call("sample.buffers:leave_unflushed", `["`+how+`"]`)); got.Stdout != how {
			t.Errorf("what %s left for the exit came out as %q", how, got.Stdout)
		}
	}

	out := t.TempDir()
	leave := call("sample.process:leave_open", `["/out/file"]`)
	leave.Grants.Mounts = []authority.Mount{{Host: out, Guest: "/out", Writable: true}}
	r.Complete(t, leave)
	if text, err := os.ReadFile(filepath.Join(out, "file")); string(text) != "flushed" {
		t.Errorf("a file that was left open holds %q (%v)", text, err)
	}

	script := call("sample-tool", "stdin")
	script.Args = []string{"-c", "x"}
	if got := r.Complete(t, script).Stdout; got != "['-c', 'x'] stdin /opt/cap/venv\n" {
		t.Errorf("the script printed %q", got)
	}
}

func TestACallImportsAlmostNothing(t *testing.T) {
	r := sampleRig(t)
	modules := func(c string, args ...string) []string {
		request := call(c, "")
		request.Args, request.Grants.Env = args, map[string]string{"PYTHONPROFILEIMPORTTIME": "1"}
		var names []string
		for line := range strings.Lines(r.Complete(t, request).Stderr) {
			names = append(names, strings.TrimSpace(line[strings.LastIndex(line, "|")+1:]))
		}
		return names
	}
	bare := modules("python", "-c", "pass")
	for _, name := range modules("os:getpid") {
		if !slices.Contains(bare, name) && !strings.HasPrefix(name, "_cap_call") && !slices.Contains([]string{"_json", "atexit", "gc"}, name) {
			t.Errorf("a call imports %s", name)
		}
	}
}
