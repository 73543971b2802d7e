package rootfs

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/workload"
)

type (
	entry = imagetest.Entry
	layer = []entry
)

func file(name, body string) entry      { return imagetest.File(name, body) }
func dir(name string) entry             { return imagetest.Dir(name) }
func symlink(name, target string) entry { return imagetest.Symlink(name, target) }

func special(kind byte, name string) entry {
	return entry{Header: tar.Header{Typeflag: kind, Name: name, Mode: 0o644, Devmajor: 1, Devminor: 3}}
}

func hard(name, target string) entry {
	return entry{Header: tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target, Mode: 0o644}}
}

func mode(bits int64, e entry) entry {
	e.Mode = bits
	return e
}

func dated(at time.Time, e entry) entry {
	e.ModTime, e.Format = at, tar.FormatPAX
	return e
}

func must[T any](value T, err error) T { return errtest.Must(value, err) }

// newStore checks at the end that the store is sound, and that GC can empty it.
func newStore(t testing.TB) (*store.Store, string) {
	home := t.TempDir()
	s := store.New(home)
	t.Cleanup(func() {
		if found := must(s.Verify(context.Background())); len(found.Damaged) > 0 {
			t.Errorf("damage: %+v", found.Damaged)
		}
		must(s.GC(context.Background(), 0))
		if left := must(filepath.Glob(home + "/t*/*")); len(left) > 0 {
			t.Errorf("GC left %q", left)
		}
	})
	return s, home
}

func put(s *store.Store, content []byte) digest.Digest {
	return must(s.Put(bytes.NewReader(content), ""))
}

func tarLayer(s *store.Store, entries ...entry) workload.Layer {
	return workload.Layer{Digest: put(s, imagetest.Tar(entries...)), Format: workload.Tar}
}

func imageOf(layers ...layer) imagetest.Blob {
	var blobs []imagetest.Blob
	for _, entries := range layers {
		blobs = append(blobs, imagetest.PlainLayer(entries...))
	}
	return imagetest.Image(ocispec.ImageConfig{}, blobs...)
}

func stored(s *store.Store, image imagetest.Blob) workload.Workload {
	for _, blob := range image.All() {
		put(s, blob.Bytes)
	}
	return workload.Workload{Kind: workload.Linux, Image: image.Digest}
}

func build(t testing.TB, s *store.Store, w workload.Workload) string {
	t.Helper()
	tree, err := Build(t.Context(), s, w)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tree.Close() })
	return tree.Dir
}

// line describes a path: "d/", "f=text" or "l->target", and then any unusual mode.
func line(path string, mode fs.FileMode, content string) string {
	usual := fs.FileMode(0o644)
	switch {
	case mode.IsDir():
		path, usual = path+"/", fs.ModeDir|0o755
	case mode&fs.ModeSymlink != 0:
		return path + "->" + content
	default:
		path += "=" + content
	}
	if mode != usual {
		return fmt.Sprint(path, " ", mode)
	}
	return path
}

// snapshot has a line for each path in root.
func snapshot(root string) (lines []string) {
	must(0, filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		var content string
		if d.Type().IsRegular() {
			content = string(must(os.ReadFile(path)))
		} else if !d.IsDir() {
			content = must(os.Readlink(path))
		}
		lines = append(lines, line(path[len(root)+1:], must(d.Info()).Mode(), content))
		return nil
	}))
	return lines
}

// own leaves out what a runtime adds to every root, and sorts the rest.
func own(lines []string) []string {
	lines = slices.DeleteFunc(lines, func(l string) bool {
		top, _, _ := strings.Cut(l, "/")
		return slices.Contains([]string{"proc", "dev", "tmp", "etc", "sys"}, top) || strings.HasPrefix(l, ".dockerenv")
	})
	slices.Sort(lines)
	return lines
}
