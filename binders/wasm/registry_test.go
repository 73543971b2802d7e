package wasm_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/wasm"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wasmtest"
)

func layer(text string) imagetest.Blob {
	return imagetest.NewBlob("application/wasm", wasmtest.Print(text).Bytes())
}

func artifact(layers ...imagetest.Blob) imagetest.Blob {
	return imagetest.Manifest(imagetest.JSON("application/vnd.wasm.config.v0+json", struct{}{}), layers...)
}

func indexOf(manifest imagetest.Blob) imagetest.Blob {
	manifest.Platform = &ocispec.Platform{OS: "wasip1", Architecture: "wasm"}
	return imagetest.Index(imagetest.ImageFor("linux/amd64", ocispec.ImageConfig{}), manifest, imagetest.ImageFor("unknown/unknown", ocispec.ImageConfig{}))
}

func TestArtifactsOfEachKindRun(t *testing.T) {
	registry := imagetest.NewRegistry(t)
	for name, manifest := range map[string]imagetest.Blob{
		"raw":     artifact(imagetest.NewBlob("text/markdown", []byte("read me")), layer("hello")),
		"older":   artifact(imagetest.NewBlob("application/vnd.wasm.content.layer.v1+wasm", hello)),
		"indexed": indexOf(artifact(layer("hello"))),
	} {
		receipt := expectPrinted(t, newRig(t), binder.Request{Locator: "wasm:" + registry.Push(t, name+":1", manifest)}, "hello")
		want := "wasm:" + registry.Host + "/" + name + "@" + layer("hello").Digest.String()
		if receipt.ImmutableArtifact != want || receipt.Materials[1].Digest != manifest.Digest {
			t.Errorf("%s: artifact %s, materials %v", name, receipt.ImmutableArtifact, receipt.Materials)
		}
	}
	mirrored := rig.New(t, wasm.New(wasm.Options{Mirror: registry.Host}))
	registry.Push(t, "team/tool:1", artifact(layer("mirrored")))
	expectPrinted(t, mirrored, binder.Request{Locator: "wasm:team/tool:1"}, "mirrored")
}

func TestPinsOutliveTheTagAndTheRegistry(t *testing.T) {
	registry, r, first := imagetest.NewRegistry(t), newRig(t), indexOf(artifact(layer("first")))
	tag := "wasm:" + registry.Push(t, "tool:1", first)
	receipt := expectPrinted(t, r, binder.Request{Locator: tag}, "first")
	registry.Push(t, "tool:1", artifact(layer("second")))
	expectPrinted(t, r, binder.Request{Locator: tag, Refresh: true}, "second")

	reversed := slices.Clone(receipt.Materials)
	slices.Reverse(reversed)
	for _, req := range []binder.Request{{Locator: tag, Pins: receipt.Materials}, {Locator: tag, Pins: reversed}} {
		if again := expectPrinted(t, newRig(t), req, "first"); !slices.Equal(again.Materials, receipt.Materials) {
			t.Errorf("another home has the materials %v", again.Materials)
		}
	}
	registry.Stop()
	expectPrinted(t, r, binder.Request{Locator: tag, Pins: receipt.Materials}, "first")
	expectPrinted(t, r, binder.Request{Locator: tag + "@" + first.Digest.String()}, "first")
	expectPrinted(t, r, binder.Request{Locator: receipt.ImmutableArtifact}, "first")
	expectRefusal(t, newRig(t), binder.Request{Locator: tag, Offline: true}, fault.Offline, "tool")
}

func TestArtifactsThatCannotRun(t *testing.T) {
	registry, r := imagetest.NewRegistry(t), newRig(t)
	push := func(name string, manifest imagetest.Blob) binder.Request {
		return binder.Request{Locator: "wasm:" + registry.Push(t, name+":1", manifest)}
	}
	expectRefusal(t, r, push("image", imagetest.Image(ocispec.ImageConfig{}, imagetest.Layer())), fault.Unsupported, "oci:")
	expectRefusal(t, r, push("two", artifact(layer("a"), layer("b"))), fault.Unsupported, "2 modules")
	expectRefusal(t, r, push("component", artifact(imagetest.NewBlob("application/wasm", []byte(wasmtest.Component)))), fault.Unsupported, "component")

	honest, forged := layer("honest"), layer("forged")
	req := push("forged", artifact(honest))
	registry.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/blobs/") {
			_, _ = w.Write(forged.Bytes)
			return
		}
		next.ServeHTTP(w, r)
	})
	expectRefusal(t, r, req, fault.Integrity, "")
	if r.Store.Has(honest.Digest) || r.Store.Has(forged.Digest) {
		t.Error("a forged module was stored")
	}
}

func TestStoredModuleBindsOnlyWhereItCameFrom(t *testing.T) {
	registry, r, private := imagetest.NewRegistry(t), newRig(t), artifact(layer("private"))
	pins := expectPrinted(t, r, binder.Request{Locator: "wasm:" + registry.Push(t, "private:1", private)}, "private").Materials
	public, pin := "wasm:"+registry.Push(t, "public:1", artifact(layer("public"))), "@"+layer("private").Digest.String()
	claimant := "wasm:" + registry.Push(t, "claimant:1", private)
	registry.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.Contains(r.URL.Path, "/manifests/") && r.URL.Path != "/v2/" {
			next = http.NotFoundHandler()
		}
		next.ServeHTTP(w, r)
	})
	for _, req := range []binder.Request{
		{Locator: public + pin}, {Locator: public + "@" + private.Digest.String()}, {Locator: public, Pins: pins}, {Locator: claimant},
		{Locator: "wasm:http://" + registry.Host + "/x.wasm" + pin}, {Locator: "wasm:" + t.TempDir() + "/x.wasm" + pin}, {Locator: "wasm:x.wasm" + pin},
	} {
		expectRefusal(t, r, req, fault.NotFound, "")
	}
}
