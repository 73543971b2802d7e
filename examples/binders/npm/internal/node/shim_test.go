package node

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/registrytest"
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

func TestACommandKeepsTheOptionsOfItsFirstLine(t *testing.T) {
	for line, want := range map[string]string{
		"#!/usr/bin/env -S node --expose-gc -r a\r": "node --expose-gc -r a ", "#!/usr/bin/node": "node ", "// node --not": "node ", "#!/bin/sh -e": "",
	} {
		contents, err := tarball.Read(bytes.NewReader(registrytest.Tarball(
			registrytest.File("package/package.json", `{"name": "a", "bin": "cli"}`), registrytest.File("package/cli", line+"\n"))))
		if err != nil {
			t.Fatal(err)
		}
		if entry, err := Select(contents, ""); err != nil || strings.Join(entry.argv, " ") != want+"/opt/npm/node_modules/a/cli" {
			t.Errorf("%q starts %q, %v", line, entry.argv, err)
		}
	}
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
		{"common", "", `[{"$bytes":"aGVsb"}]`, `cannot read a $bytes`},
		{"common", "", `[{"$date":"2023-02-29"}]`, `cannot read a $date`},
		{"common", "", `[{"$datetime":"2024-02-29T23:00-05:00"},{"$bytes":"aGk"}]`, `["2024-03-01T04:00:00.000Z",{"$bytes":"aGk="}]`},
		{"common", "", `[{"$set":[1],"b":{"$undefined":0}},{"$cycle":1}]`, `[{"$dict":[["$set",[1]]]},{"$dict":[["$cycle",1]]}]`},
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
