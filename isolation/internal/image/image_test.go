package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/workload"
)

var must = errtest.Check

// newJob makes a root whose environment holds one file with that text.
func newJob(t *testing.T, text string) *isolation.Job {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	must(t, os.Mkdir(at("bin"), 0o700), os.Mkdir(at("venv"), 0o700), os.Mkdir(at(".cap"), 0o700),
		os.WriteFile(at("bin/a"), []byte("program"), 0o700), os.Link(at("bin/a"), at("bin/b")), os.WriteFile(at("shadow"), []byte("x"), 0),
		os.WriteFile(at("venv/module"), []byte(text), 0o600), os.WriteFile(at(".cap/other"), nil, 0o700))
	for _, name := range []string{"bin", "bin/a", "shadow", "venv", "venv/module"} {
		must(t, os.Chtimes(at(name), time.Time{}, time.Unix(1000, 0)))
	}
	return &isolation.Job{Root: dir, Workload: workload.Workload{WorkDir: "/work", Layers: []workload.Layer{{Prefix: "/venv"}}}}
}

func describe(t *testing.T, memos *store.Store, job *isolation.Job) *Image {
	img, err := Of(t.Context(), memos, job, "arm64")
	must(t, err)
	return img
}

func TestOneRootGivesOneImage(t *testing.T) {
	memos := store.New(t.TempDir())
	first, again, other := describe(t, memos, newJob(t, "1")), describe(t, memos, newJob(t, "1")), describe(t, memos, newJob(t, "2"))
	if !bytes.Equal(first.Manifest, again.Manifest) || bytes.Equal(first.Config, other.Config) {
		t.Errorf("the manifests are\n%s\n%s\n%s", first.Manifest, again.Manifest, other.Manifest)
	}
	if first.Layers[0].Digest != other.Layers[0].Digest {
		t.Error("two environments do not share their runtime's layer")
	}

	var listing strings.Builder
	for n, want := range first.Layers {
		var layer bytes.Buffer
		must(t, first.WriteLayer(t.Context(), n, &layer))
		if digest.FromBytes(layer.Bytes()) != want.Digest || int64(layer.Len()) != want.Size {
			t.Errorf("layer %d is not as described", n)
		}
		for archive := tar.NewReader(&layer); ; {
			h, err := archive.Next()
			if err != nil {
				break
			}
			fmt.Fprintf(&listing, "%s>%s %o %d, ", h.Name, h.Linkname, h.Mode, h.Uid)
		}
	}
	const want = "bin/> 755 65534, bin/a> 755 65534, bin/b>bin/a 755 65534, shadow> 0 65534, " +
		"venv/> 755 65534, venv/module> 644 65534, work/> 755 65534, .cap/> 555 0, .cap/init> 555 0, "
	if listing.String() != want {
		t.Errorf("the layers hold %s", &listing)
	}
}

func TestARootThatChangedIsNotSentUnderItsOldDigest(t *testing.T) {
	memos, job := store.New(t.TempDir()), newJob(t, "1")
	describe(t, memos, job)
	must(t, os.WriteFile(filepath.Join(job.Root, "venv/module"), []byte("2"), 0o600))
	if err := describe(t, memos, job).WriteArchive(t.Context(), io.Discard); !fault.Is(err, fault.Integrity) {
		t.Errorf("got %v", err)
	}
	must(t, describe(t, memos, job).WriteArchive(t.Context(), io.Discard))
}
