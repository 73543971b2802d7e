package oci_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/oci"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/rig"
)

const hostPlatform = "linux/" + runtime.GOARCH

// fixture is an empty store, and a binder whose Docker Hub is a loopback registry.
type fixture struct {
	*rig.Rig
	t      *testing.T
	hub    *imagetest.Registry
	binder *oci.Binder
}

func newFixture(t *testing.T) *fixture {
	imagetest.Home(t)
	return (&fixture{t: t, hub: imagetest.NewRegistry(t)}).anotherHome()
}

func (f *fixture) anotherHome() *fixture {
	b := oci.New(oci.Options{Mirror: f.hub.Host})
	return &fixture{rig.New(f.t, b), f.t, f.hub, b}
}

// try asks the binder itself, so that no cache of the registry answers.
func (f *fixture) try(req binder.Request) (*binder.Binding, error) {
	return f.binder.Bind(f.t.Context(), req, f.Host)
}

func (f *fixture) bind(req binder.Request) *binder.Binding {
	f.t.Helper()
	binding, err := f.try(req)
	if err != nil {
		f.t.Fatalf("%s: %v", req.Locator, err)
	}
	return binding
}

func (f *fixture) binds(req binder.Request, want imagetest.Blob) *binder.Binding {
	f.t.Helper()
	binding := f.bind(req)
	if binding.Workload.Image != want.Digest {
		f.t.Fatalf("%+v: bound %s, want %s", req, binding.Workload.Image, want.Digest)
	}
	for _, blob := range want.All() {
		if !f.Store.Has(blob.Digest) {
			f.t.Fatalf("%s: its %s is not stored", req.Locator, blob.MediaType)
		}
	}
	return binding
}

func (f *fixture) refuses(req binder.Request, code fault.Code, texts ...string) {
	f.t.Helper()
	_, err := f.try(req)
	if !fault.Is(err, code) {
		f.t.Fatalf("%s: got %v, want a %s fault", req.Locator, err, code)
	}
	for _, text := range texts {
		if said := err.Error() + "; " + fault.From(err).Hint; !strings.Contains(said, text) {
			f.t.Errorf("%s: %q lacks %q", req.Locator, said, text)
		}
	}
}

func at(locator string) binder.Request { return binder.Request{Locator: locator} }

// marked is an image that differs from those with another mark.
func marked(platform, mark string) imagetest.Blob {
	return imagetest.ImageFor(platform, ocispec.ImageConfig{Cmd: []string{mark}}, imagetest.Layer(imagetest.File("mark", mark)))
}

func writeFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
