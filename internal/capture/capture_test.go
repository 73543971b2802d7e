package capture

import (
	"archive/tar"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/store"
)

var check = errtest.Check

func tree(t *testing.T, mode os.FileMode, modified time.Time) Files {
	t.Helper()
	dir := t.TempDir()
	check(t, os.Mkdir(dir+"/skipped", 0o700))
	for name, mode := range map[string]os.FileMode{"data": mode, "program": mode | 0o100, "skipped/file": mode} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(name), mode))
		check(t, os.Chtimes(filepath.Join(dir, name), modified, modified))
	}
	for name, target := range map[string]string{"alias": "data", "dangling": "absent", "loop": "."} {
		check(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	files := Files{"/link": {Link: "app"}}
	check(t, files.AddTree("/app", dir, func(name string) bool { return name == "skipped" }))
	return files
}

func TestTar(t *testing.T) {
	layer := tree(t, 0o600, time.Now()).Tar()
	defer layer.Close()
	var got []string
	for archive := tar.NewReader(layer); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		body, err := io.ReadAll(archive)
		check(t, err)
		got = append(got, header.FileInfo().Mode().String()+" "+header.Name+" "+header.Linkname+string(body))
	}
	want := []string{"-rw-r--r-- app/alias data", "-rw-r--r-- app/data data", "-rwxr-xr-x app/program program", "Lrwxrwxrwx link app"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnImageDependsOnlyOnContent(t *testing.T) {
	content := store.New(t.TempDir())
	files := tree(t, 0o600, time.Now())
	image, err := Store(content, []string{"A=1"}, files)
	check(t, err)
	again, err := Store(store.New(t.TempDir()), []string{"A=1"}, tree(t, 0o664, time.Unix(1, 0)))
	check(t, err)
	if image != again {
		t.Errorf("%s differs from %s", image, again)
	}

	if env, stored := Load(content, image); !stored || !slices.Equal(env, []string{"A=1"}) {
		t.Errorf("Load gave %q, %t", env, stored)
	}
	layer, err := digest.FromReader(files.Tar())
	check(t, err)
	check(t, os.Remove(content.Path(layer)))
	if _, stored := Load(content, image); stored {
		t.Error("an image that lost a layer counts as stored")
	}
}

type watching struct {
	Content
	stored func(digest.Digest) error
}

func (w watching) LayerStored(layer digest.Digest) error { return w.stored(layer) }

func TestAWatcherHearsOfEachLayerOnceItIsStored(t *testing.T) {
	content, heard := store.New(t.TempDir()), make(chan bool, 4)
	layers := []Files{{"/a": {}}, {"/b": {}}}
	_, err := Store(watching{content, func(layer digest.Digest) error { heard <- content.Has(layer); return nil }}, nil, layers...)
	check(t, err)
	if len(heard) != 2 || !<-heard || !<-heard {
		t.Error("it was not told of just the two stored layers")
	}
	full := errors.New("the disk is full")
	if _, err := Store(watching{content, func(digest.Digest) error { return full }}, nil, layers...); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func TestProgram(t *testing.T) {
	files, err := Program(t.Context(), "/app", "/bin/sh", nil, []string{"libm.so.6", "libabsent.so.1"})
	check(t, err)
	var names []string
	for name := range maps.Keys(files) {
		names = append(names, path.Base(name))
	}
	loader := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "ld-") })
	if !loader || !slices.Contains(names, "libc.so.6") || !slices.Contains(names, "libm.so.6") || slices.Contains(names, "libabsent.so.1") {
		t.Errorf("got %q", names)
	}
	if _, err := Program(t.Context(), "/app", "capture_test.go", nil, nil); err == nil {
		t.Error("a text file counts as a program")
	}
}

func FuzzParseListing(f *testing.F) {
	f.Add("\tlinux-vdso.so.1 (0x1)\n\tlibz.so.1 => /my libs (new)/libz.so.1 (0x2)\n\tlibx.so => not found\n")
	f.Fuzz(func(t *testing.T, listing string) {
		for soname, source := range parseListing(listing) {
			if strings.Contains(soname, "/") || !path.IsAbs(source) {
				t.Errorf("%q => %q", soname, source)
			}
		}
	})
}
