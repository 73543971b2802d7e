package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
)

// evictOne collects just enough to remove something.
func evictOne(t *testing.T, s *Store) Item {
	t.Helper()
	before := must(s.List()).Bytes
	done := must(s.GC(t.Context(), before-1))
	if after := must(s.List()).Bytes; len(done.Removed) != 1 || done.KeptBytes != after || done.FreedBytes != before-after {
		t.Fatalf("from %d bytes to %d: %+v", before, after, done)
	}
	return done.Removed[0]
}

func cacheFile(s *Store, name string, old time.Duration) string {
	path := filepath.Join(s.CacheDir("wasm"), "v1", name)
	must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("code"), 0o600)))
	age(path, old)
	return path
}

func TestGCRemovesTheLeastRecentlyUsedFirst(t *testing.T) {
	s := New(t.TempDir())
	idle, touched := put(s, "idle"), put(s, "touched")
	age(s.Path(idle), 2*time.Hour)
	age(s.Path(touched), 9*time.Hour)
	cacheFile(s, "old", 3*time.Hour)
	cacheFile(s, "newer", time.Hour)
	if done := must(s.GC(t.Context(), must(s.List()).Bytes)); len(done.Removed) > 0 {
		t.Errorf("within its budget it removed %+v", done.Removed)
	}
	s.Touch(touched)
	for _, want := range []string{"wasm/v1/old", idle.String(), "wasm/v1/newer", touched.String()} {
		if got := evictOne(t, s).ID; got != want {
			t.Errorf("it removed %s, not %s", got, want)
		}
	}
}

func TestUsingARootKeepsWhatItWasMadeFrom(t *testing.T) {
	s := New(t.TempDir())
	source := put(s, "source")
	layer := must(s.Tree(t.Context(), "layer", sample("x", Label{Layer, []digest.Digest{source}})))
	root := open(s, "root", "x", source)
	for _, tree := range []*Tree{layer, root} {
		tree.Close()
		age(filepath.Dir(tree.Dir), 9*time.Hour)
	}
	age(s.Path(source), 9*time.Hour)
	cacheFile(s, "between", time.Hour)
	open(s, "root", "x").Close()
	for _, want := range []Kind{Cache, Root} {
		if got := evictOne(t, s).Kind; got != want {
			t.Errorf("it removed a %s, not a %s", got, want)
		}
	}
}

func TestSharedBytesCountOnce(t *testing.T) {
	s := New(t.TempDir())
	const size = 1 << 20
	first := open(s, "first", strings.Repeat("x", size))
	first.Close()
	must(s.Tree(t.Context(), "second", func(dir string) (Label, []Entry, error) {
		return Label{Kind: Root}, nil, errors.Join(os.Link(first.Dir+"/d/f", dir+"/a"), os.Link(first.Dir+"/d/f", dir+"/b"))
	})).Close()
	listing := must(s.List())
	for _, bytes := range []int64{listing.Bytes, listing.Items[0].Bytes, listing.Items[1].Bytes} {
		if bytes/size != 1 {
			t.Errorf("%d bytes in %+v", bytes, listing.Items)
		}
	}
	if done := must(s.GC(t.Context(), size/2)); len(done.Removed) != 2 {
		t.Errorf("the file goes only with both trees: %+v", done)
	}
}

func TestGCSparesARunningJobWithoutWaiting(t *testing.T) {
	s := New(t.TempDir())
	source, other := put(s, "source"), put(s, "other")
	running := open(s, "key", "x", source)
	if must(s.GC(t.Context(), 0)); contentOf(running) != "x" || !s.Has(source) || s.Has(other) {
		t.Errorf("it left %+v", must(s.List()).Items)
	}
	running.Close()
	if done := must(s.GC(t.Context(), 0)); done.KeptBytes != 0 || s.Has(source) {
		t.Errorf("%+v", done)
	}
	wantScratch(t, s, 0)
}

func TestGCWaitsForHolds(t *testing.T) {
	s := New(t.TempDir())
	release := must(s.Hold())
	held := put(s, "held")
	collected := make(chan Collection)
	go func() { collected <- must(s.GC(t.Context(), 0)) }()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := s.GC(ctx, 0); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a wait that was cancelled gave %v", err)
	}
	must(s.Hold())() // a nested hold gets past the waiting GC
	if !s.Has(held) {
		t.Error("it removed what was held")
	}
	// The tree that the hold ends in is younger than GC's measurements.
	running := open(s, "key", "x", held)
	defer running.Close()
	release()
	if done := <-collected; !s.Has(held) {
		t.Errorf("%+v", done)
	}
}

func TestOverlappingHoldsDoNotStarveGC(t *testing.T) {
	s := New(t.TempDir())
	garbage := put(s, "garbage")
	var callers sync.WaitGroup
	defer callers.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for n := range 16 {
		release := must(s.Hold())
		callers.Go(func() {
			for ; ctx.Err() == nil; release = must(s.Hold()) {
				time.Sleep(time.Duration(5+n) * time.Millisecond)
				release()
			}
			release()
		})
	}
	if must(s.GC(ctx, 0)); s.Has(garbage) {
		t.Error("nothing was removed")
	}
}

func TestGCSweepsLeftovers(t *testing.T) {
	s := New(t.TempDir())
	must(0, os.MkdirAll(s.path(scratchDir, "dead", "root"), 0o700))
	cacheFile(s, "dead.tmp", 2*time.Hour)
	live := cacheFile(s, "live.tmp", 0)
	done := must(s.GC(t.Context(), 0))
	if left := must(filepath.Glob(filepath.Dir(live) + "/*")); done.Leftovers != 2 || len(left) != 1 || left[0] != live {
		t.Errorf("%+v left %q", done, left)
	}
	wantScratch(t, s, 0)
}

func TestAStoreThatDoesNotExistYet(t *testing.T) {
	s := New(t.TempDir() + "/none")
	if must(s.List()).Bytes != 0 || must(s.Verify(t.Context())).Checked != 0 || must(s.GC(t.Context(), 0)).KeptBytes != 0 {
		t.Error("it is not empty")
	}
	if _, err := s.GC(t.Context(), -1); !fault.Is(err, fault.Usage) {
		t.Errorf("a negative budget gave %v", err)
	}
}
