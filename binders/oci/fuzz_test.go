package oci

import (
	"os"
	"path/filepath"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
)

var seed = imagetest.Image(ocispec.ImageConfig{Volumes: map[string]struct{}{"data": {}}}, imagetest.PlainLayer())

func FuzzLocator(f *testing.F) {
	f.Add("oci:./a.tar:b@"+seed.Digest.String(), "linux/arm/7")
	f.Add("pkg:docker/a@1?arch=arm64", "")
	f.Fuzz(func(t *testing.T, text, requested string) {
		loc, err := parseLocator(text)
		if err != nil {
			return
		}
		if again, err := parseLocator("oci:" + loc.pinned(seed.Digest)); again.ref.Digest != seed.Digest {
			t.Errorf("%s does not read back: %v", loc.pinned(seed.Digest), err)
		}
		if _, err := loc.platform(requested); fault.Is(err, fault.Internal) {
			t.Error(err)
		}
	})
}

func FuzzManifest(f *testing.F) {
	f.Add(seed.Bytes, seed.Children[0].Bytes)
	f.Add(imagetest.Index(seed).Bytes, []byte("{}"))
	f.Fuzz(func(t *testing.T, manifest, configText []byte) {
		doc, err := parseDocument(manifest)
		if err != nil {
			return
		}
		if (platform{"linux", "arm", "v7"}).choose(doc.images()); doc.checkImage() != nil {
			return
		}
		c, err := parseConfig(configText, len(doc.Layers))
		if err != nil {
			return
		}
		binding := (&image{digest: seed.Digest, manifest: doc, config: c}).binding(locator{path: "."}, true)
		if size := binding.Metadata["size"].(int64); size < 0 || size > maxImageSize {
			t.Errorf("admitted %d bytes", size)
		}
	})
}

func FuzzArchive(f *testing.F) {
	f.Add(imagetest.Tar(imagetest.Layout(seed)...))
	f.Add(imagetest.Tar(
		imagetest.File("manifest.json", `[{"Config":"c","Layers":["l"]}]`),
		imagetest.File("c", string(seed.Children[0].Bytes)), imagetest.Symlink("l", "c")))
	path := filepath.Join(f.TempDir(), "archive")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		files := newLocal(t.Context(), locator{path: path}, platform{"linux", "amd64", ""})
		defer files.close()
		if _, _, err := files.manifest(t.Context(), ""); fault.Is(err, fault.Internal) {
			t.Errorf("unclassified: %v", err)
		}
	})
}
