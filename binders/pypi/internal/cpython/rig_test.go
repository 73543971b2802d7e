package cpython_test

import (
	"bytes"
	"context"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/workload"
)

// sharedHome spares each test a capture of its own.
var sharedHome string

func TestMain(m *testing.M) {
	var err error
	if sharedHome, err = os.MkdirTemp("", "cpython-test-"); err != nil {
		log.Fatal(err)
	}
	m.Run()
	// The store's folders are read-only.
	if err := exec.Command("chmod", "-R", "u+rwX", sharedHome).Run(); err != nil {
		log.Fatal(err)
	}
	if err := os.RemoveAll(sharedHome); err != nil {
		log.Fatal(err)
	}
}

// oneWheel binds its wheel, with no index and no look-up of symbols. A locator
// ends in a call's target, or in the name of a script.
type oneWheel struct {
	wheel  wheeltest.Wheel
	python string
}

func (oneWheel) Info() binder.Info {
	return binder.Info{ID: "test/wheel", Substrate: "pypi", Scheme: "wheel"}
}

func (b oneWheel) Bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	runtime, err := cpython.Select(ctx, host, req, b.python)
	if err != nil {
		return nil, err
	}
	artifact, err := host.Put(bytes.NewReader(b.wheel.Bytes()), "")
	if err != nil {
		return nil, err
	}
	layers := []workload.Layer{runtime.WheelLayer(artifact)}
	compiled, materials, err := runtime.Compile(ctx, host, layers...)
	if err != nil {
		return nil, err
	}
	entry, describe := strings.TrimPrefix(req.Locator, "wheel:"), runtime.Command
	if strings.Contains(entry, ":") {
		describe = runtime.Call
	}
	w, support, err := describe(host, append(layers, compiled...), entry)
	materials = append(materials, workload.Material{Role: workload.Artifact, PURL: "pkg:pypi/sample@1.0", Digest: artifact})
	return &binder.Binding{
		ImmutableArtifact: "wheel:sample@" + artifact.String(),
		Authority:         authority.Unknown("it is Python"),
		Evidence:          runtime.Evidence,
		Materials:         append(append(materials, support...), runtime.Materials...),
		Workload:          w,
	}, err
}

// sample is testdata/sample as a wheel, with a .pth file and a script.
func sample(t *testing.T) wheeltest.Wheel {
	t.Helper()
	files := map[string]string{"sample.pth": "import sys; sys.pth_ran = True\n"}
	testdata := os.DirFS("testdata")
	names, err := fs.Glob(testdata, "sample/*.py")
	check(t, err)
	for _, name := range names {
		text, err := fs.ReadFile(testdata, name)
		check(t, err)
		files[name] = string(text)
	}
	return wheeltest.Wheel{Name: "sample", Files: files, Scripts: map[string]string{"sample-tool": "sample.process:main"}}
}

func sampleRig(t *testing.T) *rig.Rig {
	t.Helper()
	return rig.In(t, sharedHome, oneWheel{wheel: sample(t)})
}

func call(target, input string) registry.Call {
	c := rig.Call("wheel:" + target)
	c.Input = []byte(input)
	return c
}

func hostRuntime(t *testing.T, r *rig.Rig) *cpython.Runtime {
	t.Helper()
	runtime, err := cpython.Select(t.Context(), r.Host, binder.Request{}, "")
	check(t, err)
	return runtime
}

var check = errtest.Check
