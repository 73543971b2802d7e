package oci_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/oci"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/workload"
)

func TestBinding(t *testing.T) {
	f := newFixture(t)
	layer := imagetest.ZstdLayer(imagetest.File("a", "b"))
	image := imagetest.Image(ocispec.ImageConfig{
		Entrypoint: []string{"/app"}, Cmd: []string{"serve"}, Env: []string{"A=b=c", "BARE", "=x", "EMPTY="},
		WorkingDir: "srv/", User: "app:staff", Labels: map[string]string{"k": "v"},
		Volumes: map[string]struct{}{"/var/": {}, "data": {}, "/data": {}},
	}, layer)
	index := imagetest.Index(marked("unknown/unknown", "attestation"), marked("linux/s390x", "other"), image)
	f.hub.Push(t, "library/app:1", index)

	got := f.binds(at("oci:app:1"), image)
	purl := func(b imagetest.Blob) string {
		return "pkg:oci/app@" + b.Digest.String() + "?repository_url=docker.io%2Flibrary%2Fapp"
	}
	want := &binder.Binding{
		ImmutableArtifact: "oci:docker.io/library/app@" + image.Digest.String(),
		Authority:         authority.Unknown(got.Authority.Note),
		Evidence:          got.Evidence,
		Materials: []workload.Material{
			{Role: workload.Artifact, PURL: purl(image), Digest: image.Digest},
			{Role: workload.Source, PURL: purl(index), Digest: index.Digest},
		},
		Workload: workload.Workload{
			Kind: workload.Linux, Convention: workload.Command, Platform: hostPlatform, Image: image.Digest,
			Entrypoint: []string{"/app"}, DefaultArgs: []string{"serve"}, Env: []string{"A=b=c", "EMPTY="},
			WorkDir: "/srv", User: "app:staff", Volumes: []string{"/data", "/var"},
		},
		Metadata: map[string]any{
			"digest": image.Digest.String(), "indexDigest": index.Digest.String(), "size": layer.Size, "layers": 1,
			"platform": hostPlatform, "platforms": []string{hostPlatform, "linux/s390x"}, "labels": map[string]string{"k": "v"},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, locator := range []string{
		got.ImmutableArtifact, purl(image), purl(index), "pkg:docker/app@1", "oci:app:moved@" + index.Digest.String(),
		"oci:" + f.hub.Host + "/library/app:1",
	} {
		f.anotherHome().binds(at(locator), image)
	}
}

func TestPlatforms(t *testing.T) {
	f := newFixture(t)
	images := map[string]imagetest.Blob{}
	var entries []imagetest.Blob
	for _, name := range []string{"linux/amd64/v3", "windows/amd64", "linux/amd64", "linux/arm/v5", "linux/arm/v7", "linux/arm64/v8"} {
		images[name] = marked(name, name)
		entries = append(entries, images[name])
	}
	f.hub.Push(t, "a/app:latest", imagetest.Index(append(entries, marked("unknown/unknown", "attestation"))...))
	for asked, want := range map[string]string{
		"linux/amd64": "linux/amd64", "Linux/x86_64": "linux/amd64", "linux/amd64/v2": "linux/amd64", "linux/amd64/v4": "linux/amd64/v3",
		"linux/arm": "linux/arm/v7", "linux/arm/6": "linux/arm/v5", "linux/arm64": "linux/arm64/v8", "linux/aarch64/v9": "linux/arm64/v8",
	} {
		f.binds(binder.Request{Locator: "oci:a/app", Platform: asked}, images[want])
	}
	f.binds(at("pkg:docker/a/app?platform=linux%2Farm%2Fv5"), images["linux/arm/v5"])
	f.binds(at("pkg:oci/app?repository_url=docker.io/a/app&arch=arm"), images["linux/arm/v7"])
	f.refuses(binder.Request{Locator: "pkg:docker/a/app?arch=arm", Platform: "linux/amd64"}, fault.Usage, "linux/arm")
	f.refuses(binder.Request{Locator: "oci:a/app", Platform: "linux/s390x"}, fault.Unsupported, `"linux/arm64", "windows/amd64";`, "--platform")
	f.refuses(binder.Request{Locator: "oci:a/app", Platform: "windows/amd64"}, fault.Unsupported, "only Linux")
	f.refuses(binder.Request{Locator: "oci:a/app", Platform: "arm64"}, fault.Usage, "OS/ARCH")
}

func TestIndexShapes(t *testing.T) {
	f := newFixture(t)
	image, foreign := marked(hostPlatform, "ours"), marked("linux/s390x", "theirs")
	signature := imagetest.Manifest(imagetest.JSON(ocispec.MediaTypeEmptyJSON, struct{}{}))
	undeclared := func(b imagetest.Blob) imagetest.Blob { b.Platform = nil; return b }
	f.hub.Push(t, "a/nested:1", imagetest.Index(imagetest.Index(foreign, image)))
	f.binds(at("oci:a/nested:1"), image)
	f.hub.Push(t, "a/undeclared:1", imagetest.Index(signature, undeclared(foreign), undeclared(image)))
	f.binds(at("oci:a/undeclared:1"), image)

	f.hub.Push(t, "a/foreign:1", foreign)
	f.refuses(at("oci:a/foreign:1"), fault.Unsupported, `only for "linux/s390x";`)
	foreign.Platform = image.Platform
	f.hub.Push(t, "a/mislabelled:1", imagetest.Index(foreign))
	f.refuses(at("oci:a/mislabelled:1"), fault.Unsupported, `only for "linux/s390x";`)
	f.hub.Push(t, "a/signatures:1", imagetest.Index(signature))
	f.refuses(at("oci:a/signatures:1"), fault.Unsupported, "no container image")

	missized := image
	missized.Size++
	f.hub.Push(t, "a/missized:1", imagetest.Index(missized))
	f.refuses(at("oci:a/missized:1"), fault.Integrity, "bytes that its index states")

	for range 40 {
		image = imagetest.Index(image)
	}
	f.hub.Push(t, "a/deep:1", image)
	f.refuses(at("oci:a/deep:1"), fault.TooLarge, "32 manifests")
}

func TestRefusedBeforeAnyLayerIsFetched(t *testing.T) {
	layer := imagetest.Layer(imagetest.File("a", "b"))
	config := imagetest.Image(ocispec.ImageConfig{}, layer).Children[0]
	with := func(change func(*imagetest.Blob)) imagetest.Blob {
		changed := layer
		change(&changed)
		return imagetest.Manifest(config, changed)
	}
	raw := func(text string) imagetest.Blob {
		return imagetest.NewBlob(ocispec.MediaTypeImageManifest, []byte(text))
	}
	hugeConfig := config
	hugeConfig.Size = 9 << 20
	for text, c := range map[string]struct {
		manifest imagetest.Blob
		code     fault.Code
	}{
		"foreign layer":     {with(func(b *imagetest.Blob) { b.MediaType = "application/vnd.docker.image.rootfs.foreign.diff.tar.gzip" }), fault.Unsupported},
		"rootfs":            {imagetest.Manifest(imagetest.NewBlob(config.MediaType, []byte(strings.Replace(string(config.Bytes), `"layers"`, `"tree"`, 1))), layer), fault.Unsupported},
		"array elements":    {raw(`{"schemaVersion":2,"manifests":[` + strings.Repeat("{},", 40_000) + `{}]}`), fault.TooLarge},
		"100 deep":          {raw(`{"schemaVersion":2,"x":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + `}`), fault.TooLarge},
		"tar+gzip+encrypt":  {with(func(b *imagetest.Blob) { b.MediaType += "+encrypted" }), fault.Unsupported},
		"negative size":     {with(func(b *imagetest.Blob) { b.Size = -1 }), fault.Integrity},
		"64 GiB":            {with(func(b *imagetest.Blob) { b.Size = 1<<63 - 1 }), fault.TooLarge},
		"not a SHA-256":     {imagetest.Manifest(config, imagetest.Blob{Descriptor: ocispec.Descriptor{Digest: "sha256:../x"}}), fault.Integrity},
		"helm.config":       {imagetest.Manifest(imagetest.JSON("application/vnd.cncf.helm.config.v1+json", 1), layer), fault.Unsupported},
		"wasm: locator":     {with(func(b *imagetest.Blob) { b.MediaType = "application/wasm" }), fault.Unsupported},
		"1 diff_ids":        {imagetest.Manifest(config, layer, layer), fault.Integrity},
		"257 layers":        {imagetest.Manifest(config, slices.Repeat([]imagetest.Blob{layer}, 257)...), fault.TooLarge},
		"8 MiB":             {imagetest.Manifest(hugeConfig, layer), fault.TooLarge},
		"config is malform": {imagetest.Manifest(imagetest.JSON(config.MediaType, 1), layer), fault.Integrity},
		"names no os":       {imagetest.Manifest(imagetest.JSON(config.MediaType, struct{}{}), layer), fault.Integrity},
		"schema 1":          {raw(`{"schemaVersion":1,"fsLayers":[]}`), fault.Unsupported},
		"or as an index":    {raw(`{"schemaVersion":2,"layers":[],"manifests":[]}`), fault.Integrity},
		"not a manifest":    {raw(`<html>Sign in</html>`), fault.Integrity},
	} {
		t.Run(text, func(t *testing.T) {
			f := newFixture(t)
			f.hub.Push(t, "a/app:1", imagetest.Manifest(config, layer))
			f.hub.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				switch {
				case strings.Contains(r.URL.Path, "/manifests/"):
					_, _ = w.Write(c.manifest.Bytes)
				case strings.HasSuffix(r.URL.Path, layer.Digest.String()):
					t.Error("a layer was fetched")
				case strings.Contains(r.URL.Path, "/blobs/"):
					_, _ = w.Write(c.manifest.Children[0].Bytes)
				default:
					next.ServeHTTP(w, r)
				}
			})
			f.refuses(at("oci:a/app:1"), c.code, text, "a/app:1")
		})
	}
}

func TestLayerWithURLsComesFromItsRepository(t *testing.T) {
	f, elsewhere := newFixture(t), imagetest.NewRegistry(t)
	layer := imagetest.Layer(imagetest.File("a", "b"))
	layer.URLs = []string{"http://" + elsewhere.Host + "/layer"}
	image := imagetest.Image(ocispec.ImageConfig{}, layer)
	f.hub.Push(t, "a/app:1", image)
	if f.binds(at("oci:a/app:1"), image); len(elsewhere.Requests()) > 0 {
		t.Error("the layer's URL was followed")
	}
}

func TestBadRequests(t *testing.T) {
	f := newFixture(t)
	f.refuses(at("oci:image.tar"), fault.Usage, "oci:./image.tar")
	f.refuses(at("oci:"), fault.Usage, "REPOSITORY")
	f.refuses(at("oci:./x@sha256:12"), fault.Usage, "64")
	f.refuses(binder.Request{Locator: "oci:app", Symbol: "main"}, fault.Usage, "after --")
	f.refuses(binder.Request{Locator: "oci:app", Offline: true}, fault.Offline, "docker.io/library/app:latest")
	f.refuses(at("oci:local@"+marked(hostPlatform, "").Digest.String()), fault.NotFound, "came from a file")
	if asked := f.hub.Requests(); len(asked) > 0 {
		t.Error(asked)
	}
	f.refuses(at("oci:app:2"), fault.NotFound, "docker.io/library/app:2")
}

func TestDescribeFetchesNoLayer(t *testing.T) {
	f := newFixture(t)
	image := marked(hostPlatform, "a")
	f.hub.Push(t, "a/app:1", image)
	described := f.bind(binder.Request{Locator: "oci:a/app:1", Describe: true})
	if layer := image.Children[1].Digest.String(); strings.Contains(fmt.Sprint(f.hub.Requests()), layer) {
		t.Error("the layer was fetched")
	}
	f.refuses(binder.Request{Locator: described.ImmutableArtifact, Offline: true}, fault.Offline)
	f.binds(at(described.ImmutableArtifact), image)
}

func TestPinsOutliveAMovedTagAndNeedNoNetwork(t *testing.T) {
	f := newFixture(t)
	image, moved := marked(hostPlatform, "old"), marked(hostPlatform, "new")
	index := imagetest.Index(marked("linux/s390x", "other"), image)
	f.hub.Push(t, "a/app:1", index)
	first := f.binds(at("oci:a/app:1"), image)
	f.hub.Push(t, "a/app:1", moved)
	f.binds(at("oci:a/app:1"), moved)

	pinned := binder.Request{Locator: "oci:a/app:1", Pins: first.Materials}
	if diff := cmp.Diff(first, f.anotherHome().bind(pinned)); diff != "" {
		t.Error(diff)
	}
	f.refuses(binder.Request{Locator: pinned.Locator, Pins: pinned.Pins, Platform: "linux/s390x"}, fault.NotLocked, "linux/s390x")
	f.refuses(binder.Request{Locator: "oci:a/app@" + moved.Digest.String(), Pins: pinned.Pins}, fault.NotLocked)

	helper := imagetest.File("bin/docker-credential-test", "#!/bin/sh\n: >\"$HOME/ran\"\n")
	helper.Mode = 0o755
	imagetest.Home(t, helper, imagetest.File(".docker/config.json", `{"credsStore":"test"}`))
	t.Setenv("PATH", os.Getenv("HOME")+"/bin")
	helperRan := func() bool { _, err := os.Stat(os.Getenv("HOME") + "/ran"); return err == nil }
	before := len(f.hub.Requests())
	for _, req := range []binder.Request{pinned, at("oci:a/app:1@" + index.Digest.String())} {
		if diff := cmp.Diff(first, f.bind(req)); diff != "" {
			t.Error(diff)
		}
	}
	if asked := f.hub.Requests()[before:]; len(asked) > 0 || helperRan() {
		t.Errorf("requests %v; helper ran: %t", asked, helperRan())
	}
	if f.bind(at("oci:a/app:1")); !helperRan() {
		t.Error("the helper does not run even for a tag")
	}
}

func TestChangedByteIsRefusedAndLeavesNothing(t *testing.T) {
	image := imagetest.Image(ocispec.ImageConfig{}, imagetest.PlainLayer(imagetest.File("a", "b")))
	index := imagetest.Index(image)
	for _, damaged := range index.All() {
		t.Run(damaged.MediaType, func(t *testing.T) {
			f := newFixture(t)
			f.hub.Push(t, "a/app:1", index)
			changed := slices.Clone(damaged.Bytes)
			changed[len(changed)/2] ^= 1
			f.hub.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if strings.HasSuffix(r.URL.Path, damaged.Digest.String()) {
					_, _ = w.Write(changed)
					return
				}
				next.ServeHTTP(w, r)
			})
			req := at("oci:a/app@" + index.Digest.String())
			f.refuses(req, fault.Integrity, damaged.Digest.String())
			_ = filepath.WalkDir(f.Home, func(path string, _ fs.DirEntry, _ error) error {
				if content, _ := os.ReadFile(path); len(content) > 0 && strings.HasPrefix(string(changed), string(content)) {
					t.Errorf("%s was left", path)
				}
				return nil
			})
			f.hub.Intercept(nil)
			f.binds(req, image)
		})
	}
}

func TestBusyRegistryAndTruncatedLayer(t *testing.T) {
	f := newFixture(t)
	image := marked(hostPlatform, "a")
	layer := image.Children[1]
	f.hub.Push(t, "a/app:1", image)
	var requests atomic.Int64
	var truncated atomic.Bool
	f.hub.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch status := []int{0, 429, 503}[requests.Add(1)%3]; {
		case status != 0:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(status)
		case strings.HasSuffix(r.URL.Path, layer.Digest.String()) && !truncated.Swap(true):
			w.Header().Set("Content-Length", fmt.Sprint(layer.Size))
			_, _ = w.Write(layer.Bytes[:10])
		default:
			next.ServeHTTP(w, r)
		}
	})
	if f.binds(at("oci:a/app:1"), image); !truncated.Load() {
		t.Error("nothing was truncated")
	}
}

// watchedHost notes the work that a binder hands to the real host.
type watchedHost struct {
	binder.Host
	tracked, unpacked atomic.Int64
	onUnpack          func()
}

func (h *watchedHost) Track(name string, size int64, body io.ReadCloser) io.ReadCloser {
	h.tracked.Add(1)
	return h.Host.Track(name, size, body)
}

func (h *watchedHost) Unpack(ctx context.Context, layer workload.Layer) error {
	h.unpacked.Add(1)
	h.onUnpack()
	return h.Host.Unpack(ctx, layer)
}

func TestLayersOverlapAndAreFetchedOnce(t *testing.T) {
	f := newFixture(t)
	slow, quick := imagetest.PlainLayer(imagetest.File("a", "b")), imagetest.Layer(imagetest.File("c", "d"))
	f.hub.Push(t, "a/app:1", imagetest.Image(ocispec.ImageConfig{}, slow, quick, slow))
	f.hub.Push(t, "a/app:2", imagetest.Image(ocispec.ImageConfig{}, quick, slow))
	unpacking := make(chan struct{})
	f.hub.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, slow.Digest.String()) {
			select {
			case <-unpacking:
			case <-time.After(20 * time.Second):
				t.Error("the first layer held up the second")
			}
		}
		next.ServeHTTP(w, r)
	})
	host := &watchedHost{Host: f.Host, onUnpack: sync.OnceFunc(func() { close(unpacking) })}
	for _, locator := range []string{"oci:a/app:1", "oci:a/app:2"} {
		if _, err := f.binder.Bind(t.Context(), at(locator), host); err != nil {
			t.Fatal(err)
		}
	}
	if host.tracked.Load() != 2 || host.unpacked.Load() != 2 {
		t.Errorf("%d downloads and %d unpackings of 2 layers", host.tracked.Load(), host.unpacked.Load())
	}
}

func TestStampOfARegistryName(t *testing.T) {
	one, other := oci.New(oci.Options{Mirror: "localhost:1"}), oci.New(oci.Options{Mirror: "localhost:2"})
	tag, _ := one.Stamp(at("oci:app:1"))
	if elsewhere, _ := other.Stamp(at("oci:app:1")); tag.Immutable || tag == elsewhere {
		t.Error(tag, elsewhere)
	}
	if pinned, err := one.Stamp(at("oci:app:1@" + marked(hostPlatform, "").Digest.String())); !pinned.Immutable {
		t.Error(pinned, err)
	}
}
