package oci_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/imagetest"
)

func TestStoredImageBindsOnlyWhereItCameFrom(t *testing.T) {
	f := newFixture(t)
	private := marked(hostPlatform, "private")
	f.hub.Push(t, "private/app:1", private)
	f.hub.Push(t, "public/app:1", marked(hostPlatform, "public"))
	pins, pin := f.binds(at("oci:private/app:1"), private).Materials, "@"+private.Digest.String()

	hollow := private
	hollow.Bytes = imagetest.Index().Bytes
	for name, c := range map[string]struct {
		req  binder.Request
		code fault.Code
	}{
		"by digest":   {at("oci:public/app" + pin), fault.NotFound},
		"offline":     {binder.Request{Locator: "oci:public/app" + pin, Offline: true}, fault.Offline},
		"by a lock":   {binder.Request{Locator: "oci:public/app:1", Pins: pins}, fault.NotFound},
		"as local":    {at("oci:local" + pin), fault.NotFound},
		"as a file":   {at("oci:" + t.TempDir() + "/absent" + pin), fault.NotFound},
		"in a layout": {at("oci:" + imagetest.WriteDir(t, imagetest.Layout(hollow)...)), fault.Integrity},
	} {
		if _, err := f.try(c.req); !fault.Is(err, c.code) {
			t.Errorf("%s: got %v, want %s", name, err, c.code)
		}
	}

	layout := imagetest.WriteDir(t, imagetest.Layout(imagetest.Index(private))...)
	if err := os.Remove(filepath.Join(layout, "blobs/sha256", private.Digest.Encoded())); err != nil {
		t.Fatal(err)
	}
	if _, err := f.try(at("oci:" + layout)); !fault.Is(err, fault.NotFound) {
		t.Errorf("through an index: %v", err)
	}

	f.hub.Push(t, "public/app:copy", private)
	f.binds(at("oci:public/app"+pin), private)
	f.hub.Stop()
	f.binds(at("oci:public/app"+pin), private)
	f.binds(at("oci:private/app"+pin), private)
}

func TestPinnedImageOutlivesItsFileUnderEachSpelling(t *testing.T) {
	f, image := newFixture(t), marked(hostPlatform, "a")
	archive, link := writeFile(t, "a.tar", imagetest.Tar(imagetest.Layout(image.Named("app"))...)), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(filepath.Dir(archive), link); err != nil {
		t.Fatal(err)
	}
	first := f.binds(at("oci:"+link+"/a.tar:app"), image)
	f.binds(at("oci:"+link+"/a.tar"), image)
	archive = home.Locate(archive)
	if err := os.Remove(archive); err != nil {
		t.Fatal(err)
	}
	for _, locator := range []string{"oci:" + link + "/a.tar:app", "oci:" + link + "/a.tar", "oci:" + archive, first.ImmutableArtifact} {
		f.binds(binder.Request{Locator: locator, Pins: first.Materials}, image)
	}
}
