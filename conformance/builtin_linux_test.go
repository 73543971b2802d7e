package conformance_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/binders/binary"
	"github.com/capbroker/capbroker/binders/folder"
	"github.com/capbroker/capbroker/binders/native"
	"github.com/capbroker/capbroker/binders/oci"
	"github.com/capbroker/capbroker/binders/wasm"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/guesttest"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/workload"
)

// The binder of wheels is slow to start cold, so it is among the e2e tests.
func TestBuiltInBinders(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*testing.T){
		"oci": imageBinder, "wasm": moduleBinder, "native": builtInFunctionBinder, "binary": hostProgramBinder, "folder": folderBinder,
	}
	atOnce(t, slices.Collect(maps.Keys(tests)), func(name string) string { return name }, func(t *testing.T, name string) { tests[name](t) })
}

func guestImage(t *testing.T, version string) imagetest.Blob {
	program := imagetest.File("bin/guest", string(guesttest.Binary(t)))
	program.Mode = 0o755
	return imagetest.Image(ocispec.ImageConfig{Cmd: []string{"guest", "read", "/version"}},
		imagetest.PlainLayer(program), imagetest.PlainLayer(imagetest.File("version", version)))
}

func imageBinder(t *testing.T) {
	images := imagetest.NewRegistry(t)
	next := guestImage(t, "two")
	conformance.RunBinder(t.Context(), oci.New(oci.Options{}), conformance.BinderOptions{
		Locator: "oci:" + images.Push(t, "app:latest", guestImage(t, "one")), Output: "one",
		Missing: "oci:" + images.Host + "/absent:1",
		Move:    func() error { images.Push(t, "app:latest", next); return nil },
	}).Test(t)
}

func moduleBinder(t *testing.T) {
	file := wasmtest.File(t, "hello.wasm", wasmtest.Print("one").Bytes())
	conformance.RunBinder(t.Context(), wasm.New(wasm.Options{}), conformance.BinderOptions{
		Locator: "wasm:" + file, Output: "one", Missing: "wasm:" + file + ".absent.wasm",
		Move: func() error { return os.WriteFile(file, wasmtest.Print("second").Bytes(), 0o600) },
	}).Test(t)
}

func builtInFunctionBinder(t *testing.T) {
	const id = "text/slugify"
	functions := native.Functions()
	conformance.RunBinder(t.Context(), native.New(functions), conformance.BinderOptions{
		Locator: "native:" + id, Input: []byte(`{"text": "Hello World"}`), Output: "hello-world", HostOnly: true,
		Setting: conformance.Setting{Backends: func(string) []registry.Backend {
			return []registry.Backend{{Name: "builtin", Kind: workload.Builtin, Backend: functions}}
		}},
		Move: func() error {
			next := functions[id]
			next.Version += ".1"
			functions[id] = next
			return nil
		},
	}).Test(t)
}

func hostProgramBinder(t *testing.T) {
	file := filepath.Join(t.TempDir(), "guest")
	write := func(trailer string) error {
		return os.WriteFile(file, []byte(string(guesttest.Binary(t))+trailer), 0o755)
	}
	must(t, write(""))
	conformance.RunBinder(t.Context(), binary.Binder{}, conformance.BinderOptions{
		Locator: binary.Scheme + ":" + file, Args: []string{"echo", "one"}, Output: "one", HostOnly: true,
		Move: func() error { return write("patched") },
	}).Test(t)
}

func folderBinder(t *testing.T) {
	executor := "oci:" + imagetest.NewRegistry(t).Push(t, "executor:1", guestImage(t, "one"))
	dir := imagetest.WriteDir(t, imagetest.File("capability.yaml", "{name: a/b, type: talent, run: {args: [guest, read, note]}}"), imagetest.File("note", "one"))
	subject := folder.New(folder.Options{
		Executors: map[string]string{"talent": executor}, Vet: func(binder.Request) (string, error) { return "", nil },
	})
	conformance.RunBinder(t.Context(), subject, conformance.BinderOptions{
		Locator: "folder:" + dir, Output: "one", HostOnly: true,
		Setting: conformance.Setting{Binders: []binder.MetabolicBinder{oci.New(oci.Options{})}},
		Move:    func() error { return os.WriteFile(filepath.Join(dir, "note"), []byte("two"), 0o644) },
	}).Test(t)
}

var must = errtest.Check
