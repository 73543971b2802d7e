package oci_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
)

// forms writes the same files in each way that users have them.
func forms(t *testing.T, files []imagetest.Entry) []string {
	dotted := slices.Clone(files)
	for i := range dotted {
		dotted[i].Name = "./" + dotted[i].Name
	}
	return []string{
		imagetest.WriteDir(t, files...),
		writeFile(t, "saved at 10:30 é.tar", imagetest.Tar(files...)),
		writeFile(t, "no-suffix", imagetest.Gzip(imagetest.Tar(dotted...))),
	}
}

func TestLayoutGivesOneBindingInEveryForm(t *testing.T) {
	image := marked(hostPlatform, "a")
	index := imagetest.Index(marked("linux/s390x", "b"), image)
	var first *binder.Binding
	for _, path := range forms(t, imagetest.Layout(index.Named("1"), index.Named("latest"))) {
		f := newFixture(t)
		t.Chdir(filepath.Dir(path))
		req := binder.Request{Locator: "oci:./" + filepath.Base(path), Offline: true}
		binding := f.binds(req, image)
		if first == nil {
			first = binding
		}
		if diff := cmp.Diff(first, binding); diff != "" || binding.ImmutableArtifact != "oci:local@"+image.Digest.String() {
			t.Error(binding.ImmutableArtifact, diff)
		}
		if err := os.RemoveAll(path); err != nil {
			t.Fatal(err)
		}
		f.refuses(req, fault.NotFound, "does not exist")
		req.Pins = binding.Materials
		for _, stored := range []binder.Request{req, at(binding.ImmutableArtifact), at(binding.Materials[0].PURL)} {
			f.binds(stored, image)
		}
	}
}

func TestChoosingAmongImages(t *testing.T) {
	one, two := marked(hostPlatform, "1"), marked(hostPlatform, "2")
	// This is how Docker 25 and later name an image.
	two.Annotations = map[string]string{"io.containerd.image.name": "docker.io/library/app:2", ocispec.AnnotationRefName: "2"}
	for _, path := range forms(t, imagetest.Layout(one.Named("one"), two)) {
		f := newFixture(t)
		f.refuses(at("oci:"+path), fault.Usage, "one@"+one.Digest.String(), "library/app:2@", path+":NAME")
		f.refuses(at("oci:"+path+":three"), fault.NotFound, `"three"`, "one@")
		f.refuses(at("oci:"+path+"@"+marked(hostPlatform, "3").Digest.String()), fault.NotFound)
		f.binds(at("oci:"+path+"@"+one.Digest.String()), one)
		f.binds(at("oci:"+path+":one"), one)
		for _, name := range []string{"2", "app:2", "docker.io/library/app:2"} {
			f.binds(at("oci:"+path+":"+name), two)
		}
	}
}

func TestLayoutThatListsPlatformsItself(t *testing.T) {
	f := newFixture(t)
	image := marked(hostPlatform, "a")
	t.Setenv("HOME", imagetest.WriteDir(t, imagetest.Layout(marked("linux/s390x", "b"), image, marked("unknown/unknown", "c"))...))
	f.binds(at("oci:~/"), image)
	f.refuses(binder.Request{Locator: "oci:~/", Platform: "linux/riscv64"}, fault.Unsupported, "linux/s390x")
}

func TestLayoutWithoutItsOtherPlatforms(t *testing.T) {
	f := newFixture(t)
	image, absent := marked(hostPlatform, "a"), marked("linux/s390x", "b")
	index := imagetest.Index(absent, image)
	index.Children = index.Children[1:]
	locator := "oci:" + imagetest.WriteDir(t, imagetest.Layout(index)...)
	f.binds(at(locator), image)
	f.refuses(binder.Request{Locator: locator, Platform: "linux/s390x"}, fault.NotFound, absent.Digest.Encoded())
}

type saved struct {
	Config           string
	RepoTags, Layers []string
}

func savedList(images ...saved) imagetest.Entry {
	text, _ := json.Marshal(images)
	return imagetest.File("manifest.json", string(text))
}

func TestOldDockerSave(t *testing.T) {
	plain, compressed := imagetest.PlainLayer(imagetest.File("a", "b")), imagetest.Layer(imagetest.File("c", "d"))
	repeats, crane := imagetest.Image(ocispec.ImageConfig{}, plain, plain), imagetest.Image(ocispec.ImageConfig{}, compressed)
	files := []imagetest.Entry{
		imagetest.Symlink("2/layer.tar", "../1/layer.tar"),
		imagetest.File("1/layer.tar", string(plain.Bytes)),
		imagetest.File("c.json", string(repeats.Children[0].Bytes)),
		imagetest.File("3.tar.gz", string(compressed.Bytes)),
		imagetest.File("sha256:c", string(crane.Children[0].Bytes)),
	}
	first := saved{"c.json", []string{"app:latest", "app:1"}, []string{"1/layer.tar", "2/layer.tar"}}
	second := saved{"sha256:c", nil, []string{"3.tar.gz"}}
	archive := func(more ...imagetest.Entry) string {
		return "oci:" + writeFile(t, "saved.tgz", imagetest.Gzip(imagetest.Tar(slices.Concat(files, more)...)))
	}
	f := newFixture(t)
	both := archive(savedList(first, second))
	f.refuses(at(both), fault.Usage, "app:1@", `"@`+crane.Digest.String())
	f.binds(at(both+":app"), repeats)
	f.binds(at(both+"@"+crane.Digest.String()), crane)
	f.binds(at(archive(savedList(first), imagetest.File("index.json", `{"schemaVersion":2,"manifests":null}`))), repeats)

	outside := writeFile(t, "layer.tar", plain.Bytes)
	for _, target := range []string{outside, "../../../../.." + outside, "layer.tar"} {
		f.refuses(at(archive(savedList(first), imagetest.Symlink("2/layer.tar", target))), fault.NotFound, "2/layer.tar")
	}
	swapped := imagetest.File("1/layer.tar", string(imagetest.Tar(imagetest.File("a", "x"))))
	f.anotherHome().refuses(at(archive(savedList(first), swapped)), fault.Integrity, plain.Digest.String())
	f.refuses(at(archive(savedList(slices.Repeat([]saved{first}, 1001)...))), fault.TooLarge, "1001 images")
	padded := imagetest.File("c.json", string(repeats.Children[0].Bytes)+strings.Repeat(" ", 7<<20))
	f.refuses(at(archive(savedList(slices.Repeat([]saved{first}, 1000)...), padded)), fault.TooLarge, "64 MiB")
}

func TestFilesThatAreNoImage(t *testing.T) {
	f := newFixture(t)
	whole := imagetest.Tar(imagetest.Layout(marked(hostPlatform, "a"))...)
	compressed := imagetest.Gzip(whole)
	for _, content := range [][]byte{[]byte("FROM scratch\n"), whole[:len(whole)-1400], compressed[:len(compressed)/2]} {
		f.refuses(at("oci:"+writeFile(t, "x.tar", content)), fault.Integrity, "x.tar is not a whole tar")
	}
	f.refuses(at("oci:"+writeFile(t, "export.tar", imagetest.Tar(imagetest.File("bin/sh", "")))), fault.Unsupported, "docker import")
	f.refuses(at("oci:"+t.TempDir()), fault.Unsupported, "holds no image")
	f.refuses(at("oci:"+imagetest.WriteDir(t, imagetest.File("index.json", "[]"))), fault.Integrity, "index.json")
	pipe := filepath.Join(t.TempDir(), "index.json")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	f.refuses(at("oci:"+pipe), fault.Usage, "not a regular file")
	f.refuses(at("oci:"+filepath.Dir(pipe)), fault.Usage, "not a regular file")
}

func TestDamagedLayout(t *testing.T) {
	image := marked(hostPlatform, "a")
	for _, blob := range image.All() {
		changed := slices.Clone(blob.Bytes)
		changed[len(changed)/2] ^= 1
		files := append(imagetest.Layout(image), imagetest.File("blobs/sha256/"+blob.Digest.Encoded(), string(changed)))
		newFixture(t).refuses(at("oci:"+imagetest.WriteDir(t, files...)), fault.Integrity, blob.Digest.String())
	}
}

func TestRebuiltFileIsBoundAgain(t *testing.T) {
	f := newFixture(t)
	dir := t.TempDir()
	for i := range 2 {
		image := marked(hostPlatform, fmt.Sprint(i))
		for form, built := range forms(t, imagetest.Layout(image.Named("v"))) {
			path := filepath.Join(dir, fmt.Sprint(form))
			if err := os.RemoveAll(path); err != nil || os.Rename(built, path) != nil {
				t.Fatal("cannot replace", path, err)
			}
			binding, err := f.Host.Bind(t.Context(), at("oci:"+path+":v"))
			if err != nil || binding.Workload.Image != image.Digest {
				t.Errorf("build %d of %s: %v, %v", i, built, binding, err)
			}
		}
	}
}
