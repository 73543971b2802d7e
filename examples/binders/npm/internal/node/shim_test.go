package node

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/tarball"
)

func call(t *testing.T, root, name, symbol, input string) string {
	entry, err := Select(&tarball.Contents{Manifest: &manifest.Manifest{Name: name, Commands: map[string]string{"one": "1", "two": "2"}}}, symbol)
	if err != nil {
		return err.Error()
	}
	in, feed, _ := os.Pipe()
	replies, out, _ := os.Pipe()
	defer in.Close()
	defer replies.Close()
	_, _ = feed.WriteString(input)
	feed.Close()
	command := exec.Command("node", append([]string{root + entry.argv[1]}, entry.argv[2:]...)...)
	command.ExtraFiles, command.Env = []*os.File{in, out}, []string{}
	if output, err := command.CombinedOutput(); err != nil {
		t.Logf("%v: %s", err, output)
	}
	out.Close()
	reply, _ := io.ReadAll(replies)
	return string(reply)
}

func TestCalls(t *testing.T) {
	root := t.TempDir()
	for folder, files := range map[string]fs.FS{".": shim, "node_modules": os.DirFS("testdata")} {
		if err := os.CopyFS(filepath.Join(root, Project, folder), files); err != nil {
			t.Fatal(err)
		}
	}
	const roundTrip = `[9007199254740993,"9007199254740993",{"$bytes":"aGk="},{"$map":[[1,"a"]]},{"$dict":[["$set",1]]},` +
		`{"$regexp":["a+","g"]},{"$str":["caf",56553]},{"__proto__":1}]`
	for _, c := range []struct{ name, symbol, input, want string }{
		{"common", "", roundTrip, `{"value":` + roundTrip + `}`},
		{"common", "", `{"args":[{"$date":"2024-02-29"},{"$float":"NaN"},{"$set":[1]}],"kwargs":{"a":1}}`, `["2024-02-29T00:00:00.000Z","NaN",[1],{"a":1}]`},
		{"common", "types", `[{"$date":"2024-02-29"},{"$undefined":0},{"$bigint":"1"},{"$set":[]}]`, `["Date","Undefined","BigInt","Set"]`},
		{"common", "", `{"a":1}`, `{"value":[{"a":1}]}`},
		{"common", "", `"bare"`, `"bad_input"`},
		{"common", "", `[{"$bytes":"?"}]`, `cannot read a $bytes`},
		{"common", "answer", "", `{"value":42}`},
		{"common", "./index#nested.scale", "[4]", `{"value":8}`},
		{"common", "Counter.plus", `{"args":[1],"kwargs":{"self":2}}`, `{"value":3}`},
		{"common", "Counter", "", `"bad_result","type":"TypeError","message":"the result holds a Counter`},
		{"common", "closure", "", `the result holds a function`},
		{"common", "cycle", "", `{"value":{"b":{"a":{"$cycle":2}}}}`},
		{"common", "throws", "", `"type":"RangeError","message":"too far","frames":["common/index.js:13 in `},
		{"common", "throwsLater", "", `"type":"string","message":"late"`},
		{"common", "never", "", `never settled`},
		{"common", "lingers", "", `{"value":true}`},
		{"common", "Types", "", `"no_such_symbol","type":"ReferenceError","message":"common has no export Types; try --symbol types,`},
		{"common", "two", "", `try --symbol bin:two`},
		{"common", "types.constructor", `["return 1"]`, `"no_such_symbol"`},
		{"common", "bin:three", "", `has no command "three"`},
		{"common", "./../modern", "", `is not a symbol`},
		{"modern", "", `["you"]`, `{"value":"hello you"}`},
		{"modern", "./sub#count", `[3]`, `{"value":[0,1,2]}`},
		{"modern", "./index.js", "", `modern/index.js is not a module that the package exports`},
	} {
		t.Run(c.name+" "+c.symbol, func(t *testing.T) {
			t.Parallel()
			if got := call(t, root, c.name, c.symbol, c.input); !strings.Contains(got, c.want) {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}
