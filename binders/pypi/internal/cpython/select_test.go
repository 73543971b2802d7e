package cpython_test

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/oci"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/workload"
)

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	var complaint strings.Builder
	command.Stderr = &complaint
	text, err := command.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, &complaint)
	}
	return string(text)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(name), 0o755))
	check(t, os.WriteFile(name, []byte(text), 0o755))
}

func selected(t *testing.T, r *rig.Rig, req binder.Request, python string) *cpython.Runtime {
	t.Helper()
	chosen, err := cpython.Select(t.Context(), r.Host, req, python)
	check(t, err)
	return chosen
}

func TestCaptureHoldsWhatPackagesExpect(t *testing.T) { testCapturedFiles(t, sampleRig(t)) }

func testCapturedFiles(t *testing.T, r *rig.Rig) {
	expectForms(t, r, [][2]string{
		{"str(datetime.datetime(2024, 7, 1, tzinfo=zoneinfo.ZoneInfo('Europe/Paris')).utcoffset())", `"2:00:00"`},
		{"ssl.create_default_context().cert_store_stats()['x509_ca'] > 0", `true`},
		{"sqlite3.connect(':memory:').execute('select 1').fetchone()", `[1]`},
		{"lzma.decompress(lzma.compress(b''))", `{"$bytes":""}`},
		{"bool(ctypes.CDLL('libstdc++.so.6'))", `true`},
		{"locale.setlocale(locale.LC_ALL, '')", `"C.UTF-8"`},
		{"'é'.encode('cp850')", `{"$bytes":"gg=="}`},
		{"list(filter(importlib.import_module('importlib.util').find_spec, ['pip', 'test', 'sitecustomize']))", `[]`},
	})
}

func TestACaptureIsOfTheInstallationAlone(t *testing.T) {
	r := sampleRig(t)
	original := hostRuntime(t, r).Materials
	prefix := filepath.Join(t.TempDir(), "my pythön")
	library := output(t, "python3", "testdata/copy_python.py", prefix)
	python := filepath.Join(prefix, "bin", "python3")

	ran := filepath.Join(t.TempDir(), "ran")
	for _, name := range []string{"site-packages/installed.pth", "sitecustomize.py"} {
		write(t, filepath.Join(library, name), "import os; os.mkdir('"+ran+"')\n")
	}
	write(t, filepath.Join(library, "json", "__pycache__", "decoder.cpython-311.pyc"), "stale")
	if got := selected(t, r, binder.Request{}, python).Materials; !slices.Equal(got, original) {
		t.Errorf("a copy with packages and bytecode gives %v, not %v", got, original)
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("code that was installed into the host's Python ran")
	}

	write(t, filepath.Join(library, "added_by_upgrade.py"), "")
	check(t, os.Link(python, python+".old"))
	check(t, os.Remove(python))
	output(t, "cp", python+".old", python)
	upgraded := selected(t, r, binder.Request{}, python).Materials
	if slices.Equal(upgraded, original) {
		t.Error("an upgrade kept the digest")
	}
	if got := selected(t, r, binder.Request{Pins: original}, python).Materials; !slices.Equal(got, original) {
		t.Errorf("after an upgrade, a stored pin gives %v", got)
	}
	foreign := []workload.Material{{Role: workload.Runtime, PURL: original[0].PURL, Digest: digest.FromString("elsewhere")}}
	if got := selected(t, r, binder.Request{Pins: foreign}, python).Materials; !slices.Equal(got, upgraded) {
		t.Errorf("another machine's pin gives %v, not this one's runtime", got)
	}
}

func TestAVirtualEnvironmentIsItsBase(t *testing.T) {
	r := sampleRig(t)
	for _, kind := range []string{"--symlinks", "--copies"} {
		env := t.TempDir()
		output(t, "python3", "-m", "venv", "--without-pip", kind, env)
		got, want := selected(t, r, binder.Request{}, env+"/bin/python").Materials, hostRuntime(t, r).Materials
		if !slices.Equal(got, want) {
			t.Errorf("venv %s gives %v, not %v", kind, got, want)
		}
	}
}

func sampleBinding(t *testing.T, r *rig.Rig, python string) string {
	t.Helper()
	binding, err := oneWheel{sample(t), python}.Bind(t.Context(), binder.Request{Locator: "wheel:sample:add"}, r.Host)
	check(t, err)
	text, err := json.Marshal(binding)
	check(t, err)
	return string(text)
}

func TestABindingIsTheSameInAnyHome(t *testing.T) {
	here, there := sampleBinding(t, sampleRig(t), ""), sampleBinding(t, rig.New(t), "")
	if here != there {
		t.Errorf("the bindings differ:\n%s\n%s", here, there)
	}
	if library := output(t, "python3", "-c", "import os; print(os.path.dirname(os.__file__), end='')"); strings.Contains(here, library) {
		t.Errorf("the binding names the host's %s", library)
	}
}

// pythonImage is the host's Python as an image with a package of its own.
func pythonImage(t *testing.T, r *rig.Rig) imagetest.Blob {
	t.Helper()
	read := func(d digest.Digest) []byte {
		file, err := r.Host.Open(d)
		check(t, err)
		defer file.Close()
		content, err := io.ReadAll(file)
		check(t, err)
		return content
	}
	captured := hostRuntime(t, r)
	var manifest ocispec.Manifest
	check(t, json.Unmarshal(read(captured.Materials[0].Digest), &manifest))
	site := "opt/python/lib/python" + captured.Markers["python_version"] + "/site-packages"
	layers := []imagetest.Blob{imagetest.PlainLayer(imagetest.File(site+"/of_the_image.py", ""))}
	for _, layer := range manifest.Layers {
		layers = append(layers, imagetest.NewBlob(layer.MediaType, read(layer.Digest)))
	}
	config := ocispec.ImageConfig{Env: []string{"PATH=/opt/python/bin", "PYTHONPATH=/" + site}, Entrypoint: []string{"/absent"}}
	return imagetest.Index(imagetest.Image(config, layers...))
}

func TestImagesAsRuntimes(t *testing.T) {
	server := imagetest.NewRegistry(t)
	r := rig.In(t, sharedHome, oneWheel{wheel: sample(t)}, oci.New(oci.Options{Mirror: server.Host}))
	image := pythonImage(t, r)
	locator := "oci:" + server.Push(t, "library/python:3.13-slim", image)

	named := call("sample:evaluate", `["importlib.import_module('importlib.util').find_spec('of_the_image')"]`)
	named.Runtime = locator
	if got := r.Complete(t, named).Value; string(got) != "null" {
		t.Errorf("the image's own package is visible: %s", got)
	}

	empty := "oci:" + server.Push(t, "empty:1", imagetest.Image(ocispec.ImageConfig{}, imagetest.Layer(imagetest.File("a", ""))))
	if _, err := cpython.Select(t.Context(), r.Host, binder.Request{Runtime: empty}, ""); !fault.Is(err, fault.Unsupported) {
		t.Errorf("an image without Python: %v", err)
	}
	other := map[bool]string{true: "linux/amd64", false: "linux/s390x"}[runtime.GOARCH == "s390x"]
	if _, err := cpython.Select(t.Context(), r.Host, binder.Request{Platform: other}, ""); err == nil || !strings.Contains(err.Error(), other) {
		t.Errorf("another platform must not get the host's Python: %v", err)
	}

	hostPath := os.Getenv("PATH")
	t.Setenv("PATH", t.TempDir())
	fallback := selected(t, r, binder.Request{}, "").Materials
	roles := map[workload.Role]digest.Digest{}
	for _, material := range fallback {
		roles[material.Role] = material.Digest
	}
	if want := (map[workload.Role]digest.Digest{workload.Runtime: image.Children[0].Digest, workload.Source: image.Digest}); !reflect.DeepEqual(roles, want) {
		t.Errorf("with no Python on the host, the runtime is %v", fallback)
	}

	t.Setenv("PATH", hostPath)
	server.Stop()
	if got := selected(t, r, binder.Request{Pins: fallback, Offline: true}, "").Materials; !slices.Equal(got, fallback) {
		t.Errorf("a pinned image gives %v, not %v", got, fallback)
	}
}

func TestAConfiguredPythonIsNeverReplaced(t *testing.T) {
	r := rig.New(t)
	old := filepath.Join(t.TempDir(), "python")
	write(t, old, "#!/bin/sh\necho it is cpython 3.6.15 >&2; exit 1\n")
	_, err := cpython.Select(t.Context(), r.Host, binder.Request{}, old)
	if !fault.Is(err, fault.Unsupported) || !strings.Contains(err.Error(), "3.6.15") {
		t.Errorf("an old interpreter: %v", err)
	}
	if _, err := cpython.Select(t.Context(), r.Host, binder.Request{}, old+"-absent"); !fault.Is(err, fault.NotFound) {
		t.Errorf("a missing interpreter: %v", err)
	}
}
