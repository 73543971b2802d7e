//go:build e2e

package cpython_test

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/workload"
)

func TestDebiansPython(t *testing.T) { testInterpreter(t, "/usr/bin/python3") }

func TestPyenvsPythons(t *testing.T) {
	root := strings.TrimSpace(output(t, "pyenv", "root"))
	tested := 0
	for version := range strings.FieldsSeq(output(t, "pyenv", "versions", "--bare")) {
		if !strings.HasPrefix(version, "3.9.") && !strings.HasPrefix(version, "3.1") {
			continue
		}
		tested++
		t.Run(version, func(t *testing.T) {
			t.Setenv("PYENV_VERSION", version)
			testInterpreter(t, filepath.Join(root, "shims", "python3"))
		})
	}
	if tested == 0 {
		t.Fatal("pyenv has no CPython 3.9 or later")
	}
}

func TestCondaForgesPython(t *testing.T) {
	prefix := filepath.Join(t.TempDir(), "env")
	output(t, "micromamba", "create", "--yes", "--prefix", prefix, "--channel", "conda-forge", "python=3.14")
	testInterpreter(t, prefix+"/bin/python3")
}

// testInterpreter captures python, and repeats on it all that calls must do.
func testInterpreter(t *testing.T, python string) {
	r := rig.New(t, oneWheel{wheel: sample(t), python: python})
	for _, test := range []func(*testing.T, *rig.Rig){testCapturedFiles, testCalls, testResultForms, testTaggedInput, testFailedCalls, testGuestProcess} {
		test(t, r)
	}
	if here, there := sampleBinding(t, r, python), sampleBinding(t, rig.New(t), python); here != there {
		t.Errorf("the bindings of two homes differ:\n%s\n%s", here, there)
	}

	env := t.TempDir()
	output(t, "uv", "venv", "--python", output(t, python, "-c", "import sys; print(sys.executable, end='')"), env)
	output(t, "uv", "pip", "install", "--python", env, "packaging")
	runtime := selected(t, r, binder.Request{}, env+"/bin/python")
	if base := selected(t, r, binder.Request{}, python); !slices.Equal(runtime.Materials, base.Materials) {
		t.Errorf("a virtual environment gives %v, and its base %v", runtime.Materials, base.Materials)
	}
	tags := output(t, env+"/bin/python", "-c", "import packaging.tags as t; print(*t.sys_tags())")
	if !slices.Equal(runtime.Tags, strings.Fields(tags)) {
		t.Errorf("the tags are\n%s\nand packaging's\n%s", runtime.Tags, tags)
	}
	markers := output(t, env+"/bin/python", "-c", "import json, packaging.markers as m; print(json.dumps(m.default_environment()))")
	for name, want := range exactly(t, []byte(markers)).(map[string]any) {
		if name == "platform_release" || name == "platform_version" {
			want = ""
		}
		if got, ok := runtime.Markers[name]; !ok || got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestARuntimeFromARegistry(t *testing.T) {
	image := pythonImage(t, sampleRig(t))
	locator := "oci:" + imagetest.NewRegistry(t).Push(t, "team/python:3", image)
	run := capRun(t, "", "pypi:orjson", "--runtime", locator, "--symbol", "orjson.loads", "--input", `["[1]"]`)
	listed := slices.ContainsFunc(run.Receipt.Materials, func(m workload.Material) bool {
		return m.Role == workload.Runtime && m.Digest == image.Children[0].Digest
	})
	if !listed || !reflect.DeepEqual(exactly(t, run.Output), exactly(t, []byte("[1]"))) {
		t.Errorf("got %s %s from %v", run.Output, run.Error, run.Receipt.Materials)
	}
}
