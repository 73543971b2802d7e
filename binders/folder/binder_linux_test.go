package folder_test

import (
	"testing"
	"testing/fstest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/binders/folder"
	"github.com/capbroker/capbroker/binders/pypi"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

func TestAScriptIsAnExecutorAndPinsHoldIt(t *testing.T) {
	runner := func(version string) wheeltest.Wheel {
		return wheeltest.Wheel{
			Name: "runner", Version: version, Requires: []string{"helper"}, Scripts: map[string]string{"runner": "runner:main"},
			Files: map[string]string{"runner.py": "import sys\ndef main(): print('" + version + "', open(sys.argv[1]).read())"},
		}
	}
	index := wheeltest.Serve(t, runner("1.0"), wheeltest.Wheel{Name: "helper"})
	python := pypi.New(pypi.Options{Indexes: []string{index.URL}})
	r := rig.New(t, python, folder.New(folder.Options{
		Embedded: fstest.MapFS{
			"a/b/capability.yaml": {Data: []byte("{name: a/b, type: talent, run: {args: [note]}}")},
			"a/b/note":            {Data: []byte("hello")},
		},
		Executors: map[string]string{"talent": "pypi:runner"}, Python: python,
		Vet: func(binder.Request) (string, error) { return "", nil },
	}))
	call := rig.Call("starter:a/b")
	binding, err := r.Bind(t.Context(), call.Target)
	if err != nil {
		t.Fatal(err)
	}
	index.Add(runner("2.0"))
	call.Pins, call.Locked, call.Refresh = registry.Pins(binding), true, true
	if got := r.Complete(t, call).Stdout; got != "1.0 hello\n" {
		t.Errorf("it printed %q", got)
	}
}
