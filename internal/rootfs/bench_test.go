package rootfs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/workload"
)

// closure is a layer shaped like a Python runtime with pandas: 6,000 files in 500 folders.
func closure(s *store.Store) workload.Layer {
	var entries layer
	for i := range 6000 {
		entries = append(entries, file(fmt.Sprintf("lib/p%d/m%d/f%d.py", i/240, i/12, i), strings.Repeat(fmt.Sprintln("x =", i*i), 1000)))
	}
	return workload.Layer{Digest: put(s, imagetest.Layer(entries...).Bytes), Format: workload.Tar}
}

func BenchmarkUnpack(b *testing.B) {
	s := store.New(b.TempDir())
	files := closure(s)
	for i := 0; b.Loop(); i++ {
		files.Prefix = fmt.Sprint(i) // a new key for the same bytes
		must(0, new(Batch).Unpack(b.Context(), s, files))
	}
}

func BenchmarkMerge(b *testing.B) {
	s := store.New(b.TempDir())
	files := closure(s)
	must(0, new(Batch).Unpack(b.Context(), s, files))
	for i := 0; b.Loop(); i++ {
		must(Build(b.Context(), s, workload.Workload{Layers: []workload.Layer{files, tarLayer(s, file("n", fmt.Sprint(i)))}})).Close()
	}
}

func BenchmarkWarmBuild(b *testing.B) {
	s := store.New(b.TempDir())
	w := stored(s, imageOf(layer{file("a", "1")}))
	for b.Loop() {
		release := must(s.Hold())
		must(Build(b.Context(), s, w)).Close()
		release()
	}
}
