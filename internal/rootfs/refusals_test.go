package rootfs

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/workload"
)

// promising is an archive that ends after the header of a file of this size.
func promising(size int64) []byte {
	var archive bytes.Buffer
	must(0, tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "big", Size: size}))
	return archive.Bytes()
}

func TestRefusedLayers(t *testing.T) {
	small := limits{entries: 100, nameBytes: 50_000, steps: 5000, freeBytes: 1 << 20, ratio: 10, maxBytes: 4 << 20}
	packed := imagetest.Gzip(imagetest.Tar(file("a", strings.Repeat("text ", 1000))))
	badSum := slices.Clone(packed)
	badSum[len(badSum)-5]++
	archive := imagetest.Tar
	for name, c := range map[string]struct {
		content []byte
		code    fault.Code
		says    string
	}{
		"not an archive":       {bytes.Repeat([]byte("text"), 200), fault.Integrity, "not a whole tar"},
		"cut-off gzip":         {packed[:len(packed)/2], fault.Integrity, "unexpected EOF"},
		"cut-off file":         {promising(10), fault.Integrity, "unexpected EOF"},
		"wrong checksum":       {badSum, fault.Integrity, "checksum"},
		"unknown type":         {archive(special('Z', "z")), fault.Integrity, "unknown type"},
		"empty symlink":        {archive(symlink("l", "")), fault.Integrity, "no target"},
		"symlink loop":         {archive(symlink("l", "l"), file("l/a", "")), fault.Integrity, "too many symlinks"},
		"file as folder":       {archive(file("f", ""), file("f/a", "")), fault.Integrity, "to be a folder"},
		"hard link to folder":  {archive(dir("d"), hard("h", "d")), fault.Integrity, "no file"},
		"hard link to nothing": {archive(hard("h", "h")), fault.Integrity, "no file"},
		"huge file":            {promising(1 << 40), fault.TooLarge, "expands"},
		"huge padding":         {imagetest.Gzip(make([]byte, 2<<20)), fault.TooLarge, "expands"},
		"huge at any ratio":    {make([]byte, 5<<20), fault.TooLarge, "expands"},
		"huge zstd window":     {[]byte("\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"), fault.TooLarge, "window"},
		"many entries":         {archive(slices.Repeat(layer{dir("d")}, 101)...), fault.TooLarge, "too many entries"},
		"many implied folders": {archive(file(strings.Repeat("d/", 101)+"f", "")), fault.TooLarge, "too many entries"},
		"many long targets":    {archive(slices.Repeat(layer{symlink("l", strings.Repeat("x", 4000))}, 13)...), fault.TooLarge, "in all"},
		"long name":            {archive(file(strings.Repeat("n", 256), "")), fault.TooLarge, "too long"},
		"long path":            {archive(file(strings.Repeat("d/", 1024)+"f", "")), fault.TooLarge, "too long"},
		"long resolved path": {archive(symlink("l", strings.Repeat(strings.Repeat("d", 200)+"/", 11)), file("l/f", "")),
			fault.TooLarge, "too long"},
		"winding symlinks": {archive(symlink("l", strings.Repeat("./", 2000)), file("l/l/l/f", "")), fault.TooLarge, "steps"},
	} {
		t.Run(name, func(t *testing.T) {
			s, home := newStore(t)
			b := newBuilder(s)
			b.limits = small
			d := put(s, c.content)
			_, err := b.root(t.Context(), workload.Workload{Layers: []workload.Layer{{Digest: d, Format: workload.Tar}}})
			if !fault.Is(err, c.code) || !strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), d.String()) {
				t.Errorf("got %v; want %s, naming the layer and %q", err, c.code, c.says)
			}
			if left := must(filepath.Glob(home + "/tmp/*")); len(left) > 0 {
				t.Errorf("it left %q", left)
			}
		})
	}
}

func TestTheStandardLimitsApply(t *testing.T) {
	s, _ := newStore(t)
	err := new(Batch).Unpack(t.Context(), s, workload.Layer{Digest: put(s, promising(2<<30)), Format: workload.Tar})
	if !fault.Is(err, fault.TooLarge) {
		t.Error(err)
	}
	_, err = Build(t.Context(), s, workload.Workload{Layers: slices.Repeat([]workload.Layer{tarLayer(s)}, maxLayers+1)})
	if !fault.Is(err, fault.TooLarge) {
		t.Error(err)
	}
}

func TestEntriesAddUpAcrossLayers(t *testing.T) {
	s, _ := newStore(t)
	b := newBuilder(s)
	b.limits.entries = 100
	half := tarLayer(s, slices.Repeat(layer{file(".wh.a", "")}, 51)...)
	if _, err := b.root(t.Context(), workload.Workload{Layers: []workload.Layer{half, half}}); !fault.Is(err, fault.TooLarge) {
		t.Error(err)
	}
}

func TestLayersShareWhatTheyMayExpandBy(t *testing.T) {
	for says, fill := range map[string]func(name string) layer{
		"expand":           func(name string) layer { return layer{file(name, strings.Repeat("0", 60_000))} },
		"too many entries": func(name string) layer { return slices.Repeat(layer{dir(name)}, 40) },
	} {
		s, _ := newStore(t)
		b := newBuilder(s)
		b.limits.entries, b.limits.ratio, b.limits.freeBytes = 100, 1, 100_000
		var fitted int
		var err error
		for ; fitted < 10; fitted++ {
			packed := put(s, imagetest.Gzip(imagetest.Tar(fill(strings.Repeat("a", 1+fitted))...)))
			var tree *store.Tree
			if tree, err = b.layer(t.Context(), workload.Layer{Digest: packed, Format: workload.Tar}); err != nil {
				break
			}
			tree.Close()
		}
		if fitted < 2 || !fault.Is(err, fault.TooLarge) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %d layers fitted, and then: %v", says, fitted, err)
		}
	}
}

func TestRefusedWorkloads(t *testing.T) {
	s, _ := newStore(t)
	for name, w := range map[string]workload.Workload{
		"an index":          stored(s, imagetest.Index(imageOf())),
		"no manifest":       {Image: put(s, []byte("text"))},
		"an unknown format": {Layers: []workload.Layer{{Digest: put(s, nil), Format: "rar"}}},
	} {
		if _, err := Build(t.Context(), s, w); !fault.Is(err, fault.InvalidBinding) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestCancelledUnpack(t *testing.T) {
	s, home := newStore(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := new(Batch).Unpack(ctx, s, tarLayer(s, file("a", "1"))); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	if left := must(filepath.Glob(home + "/t*/*")); len(left) > 0 {
		t.Errorf("it left %q", left)
	}
}

// Any two archives give a described refusal, or a root that verifies and can be collected.
func FuzzLayers(f *testing.F) {
	for _, stack := range stacks() {
		f.Add(imagetest.Tar(stack.layers[0]...), imagetest.Tar(stack.layers[len(stack.layers)-1]...))
	}
	f.Add(imagetest.Layer(file("a", "1")).Bytes, imagetest.ZstdLayer(hard("b", "a")).Bytes)
	f.Fuzz(func(t *testing.T, lower, upper []byte) {
		s, _ := newStore(t)
		b := newBuilder(s)
		b.limits.freeBytes = 1 << 20
		w := stored(s, imagetest.Manifest(imagetest.NewBlob("config", nil), imagetest.NewBlob("layer", lower), imagetest.NewBlob("layer", upper)))
		w.Layers = []workload.Layer{{Digest: put(s, upper), Format: workload.Tar}}
		tree, err := b.root(t.Context(), w)
		if err == nil {
			tree.Close()
		} else if !fault.Is(err, fault.Integrity) && !fault.Is(err, fault.TooLarge) {
			t.Error(err)
		}
	})
}
