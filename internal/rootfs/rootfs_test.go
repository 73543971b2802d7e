package rootfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/identity"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/workload"
)

func wantGuestOwnsAll(t *testing.T, root string) {
	t.Helper()
	uid, gid := identity.Guest()
	must(0, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if stat := info.Sys().(*syscall.Stat_t); int(stat.Uid) != uid || int(stat.Gid) != gid {
			t.Errorf("%s belongs to %d:%d", path, stat.Uid, stat.Gid)
		}
		return err
	}))
}

func TestEveryCompressionGivesTheSameFiles(t *testing.T) {
	var entries layer
	var want []string
	for i := range 3 * queuedBodies {
		body := strings.Repeat(fmt.Sprint(i), i)
		if i%100 == 99 {
			body = strings.Repeat(body, smallBody/100)
		}
		entries = append(entries, file(fmt.Sprint("f", i), body))
		want = append(want, fmt.Sprint("f", i, "=", body))
	}
	plain := imagetest.Tar(entries...)
	for name, content := range map[string][]byte{
		"plain":            plain,
		"no end marker":    plain[:len(plain)-1024],
		"gzip":             imagetest.Gzip(plain),
		"two gzip members": slices.Concat(imagetest.Gzip(plain[:700]), imagetest.Gzip(plain[700:])),
		"zstd":             imagetest.ZstdLayer(entries...).Bytes,
		"zstd after a skippable frame": slices.Concat([]byte("\x50\x2a\x4d\x18\x01\x00\x00\x00x"),
			imagetest.ZstdLayer(entries...).Bytes),
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := newStore(t)
			image := imagetest.Image(ocispec.ImageConfig{}, imagetest.NewBlob(ocispec.MediaTypeImageLayerGzip, content))
			wantTree(t, snapshot(build(t, s, stored(s, image))), strings.Join(want, ","))
		})
	}
}

func TestTimesAreKeptAndOwnersAreNot(t *testing.T) {
	s, _ := newStore(t)
	then := time.Unix(1_234_567_890, 123_456_000)
	entries := layer{dir("d"), file("d/f", "1"), symlink("d/l", "f")}
	for i := range entries {
		entries[i] = dated(then, entries[i])
		entries[i].Uid, entries[i].Gid = 100_000+i, 42
	}
	root := build(t, s, stored(s, imageOf(entries, layer{file("d/later", "2")})))
	for _, e := range entries {
		if got := must(os.Lstat(filepath.Join(root, e.Name))).ModTime(); !got.Equal(then) {
			t.Errorf("%s is from %v", e.Name, got)
		}
	}
	wantGuestOwnsAll(t, root)
}

// The store's clean-up also verifies and collects these.
func TestModesThatShutOutTheOwner(t *testing.T) {
	s, _ := newStore(t)
	root := build(t, s, stored(s, imageOf(
		layer{mode(0o555, dir("ro")), mode(0, file("ro/shadow", "1")), mode(0o111, file("ro/run", "1")),
			mode(0, dir("shut")), mode(0, dir("shut/inner")), file("shut/inner/f", "1"),
			mode(0o111, dir("blind")), file("blind/f", "1"), mode(0o444, dir("listed")), file("listed/f", "1")},
		layer{file("ro/more", "2"), hard("out", "shut/inner/f"), hard("shadow", "ro/shadow")},
	)))
	for path, want := range map[string]fs.FileMode{
		"ro": 0o555, "ro/shadow": 0, "shadow": 0, "ro/run": 0o111, "ro/more": 0o644,
		"shut": 0, "blind": 0o111, "blind/f": 0o644, "listed": 0o444, "out": 0o644,
	} {
		if got := must(os.Lstat(filepath.Join(root, path))).Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, not %v", path, got, want)
		}
	}
}

func TestEveryRootHasTheEssentials(t *testing.T) {
	hosts := "etc/hosts=" + defaultHosts
	const folders = "dev/,proc/ dr-xr-xr-x,tmp/ dtrwxrwxrwx,"
	for name, c := range map[string]struct {
		image layer
		want  string
	}{
		"nothing":        {layer{mode(0, dir("."))}, folders + "etc/," + hosts},
		"empty hosts":    {layer{file("etc/hosts", ""), hard("other", "etc/hosts")}, folders + "other=,etc/," + hosts},
		"dangling hosts": {layer{symlink("etc/hosts", "/run/hosts")}, folders + "etc/," + hosts},
		"its own hosts":  {layer{file("h", "mine"), symlink("etc/hosts", "../h")}, folders + "h=mine,etc/,etc/hosts->../h"},
		"a linked etc":   {layer{symlink("etc", "/cfg")}, folders + "etc->/cfg,cfg/,cfg/hosts=" + defaultHosts},
		"no real folders": {layer{symlink("proc", "/"), file("dev", ""), symlink("tmp", "/etc"), file("etc", "")},
			folders + "etc/," + hosts},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := newStore(t)
			root := build(t, s, stored(s, imageOf(c.image)))
			if diff := cmp.Diff(slices.Sorted(strings.SplitSeq(c.want, ",")), slices.Sorted(slices.Values(snapshot(root)))); diff != "" {
				t.Error(diff)
			}
			if got := must(os.Stat(root)).Mode().Perm(); got != 0o755 {
				t.Errorf("the root has mode %v", got)
			}
		})
	}
}

func TestLayersOverAnImageFollowItsSymlinks(t *testing.T) {
	s, _ := newStore(t)
	w := stored(s, imageOf(layer{mode(0o555, dir("usr")), dir("usr/lib"), symlink("lib", "/usr/lib"), symlink("gone", "nowhere")}))
	w.Layers = []workload.Layer{tarLayer(s, dir("usr"), dir("lib"), file("lib/a", "1"), file("lib/sub/b", "1"), dir("gone"))}
	wantTree(t, snapshot(build(t, s, w)), "gone/,lib->/usr/lib,usr/ dr-xr-xr-x,usr/lib/,usr/lib/a=1,usr/lib/sub/,usr/lib/sub/b=1")
}

func TestWheelsShareOneSitePackages(t *testing.T) {
	s, _ := newStore(t)
	w := stored(s, imageOf(layer{dir("var/opt"), symlink("opt", "var/opt")}))
	for _, name := range []string{"a", "b"} {
		wheel := wheeltest.Wheel{Name: name, Files: map[string]string{"space/" + name + ".py": name, "space/.wh.a.py": "kept"}}
		w.Layers = append(w.Layers, workload.Layer{Digest: put(s, wheel.Bytes()), Format: workload.Wheel, Prefix: "/opt/env", Python: "3.13"})
	}
	root := build(t, s, w)
	wantTree(t, snapshot(root+"/var/opt/env/lib/python3.13/site-packages/space"), ".wh.a.py=kept,a.py=a,b.py=b")
	wantGuestOwnsAll(t, root)

	w.Layers[0].Python = "3.12"
	wantTree(t, snapshot(build(t, s, w)+"/var/opt/env/lib/python3.12/site-packages/space"), ".wh.a.py=kept,a.py=a")
}

func TestAWheelOfManyShelvesKeepsItsFilesModesAndTime(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	s, _ := newStore(t)
	files := map[string]string{"many/large": strings.Repeat("0123456789", smallBody/4)}
	for i := range 3 * shelfSize {
		files[fmt.Sprint("many/", i)] = fmt.Sprint("text ", i)
	}
	var want []string
	for name, text := range files {
		want = append(want, strings.TrimPrefix(name, "many/")+"="+text)
	}
	archive := wheeltest.Wheel{Name: "many", Files: files}.Bytes()
	w := stored(s, imageOf())
	w.Layers = []workload.Layer{{Digest: put(s, archive), Format: workload.Wheel, Prefix: "/env", Python: "3.13"}}
	folder := build(t, s, w) + "/env/lib/python3.13/site-packages/many"
	if slices.Sort(want); !slices.Equal(own(snapshot(folder)), want) {
		t.Error("the files differ from the wheel's")
	}
	for _, name := range []string{folder, folder + "/large"} {
		if info := must(os.Stat(name)); info.ModTime().UTC().Year() != 2000 || info.Mode()&0o044 != 0o044 {
			t.Errorf("%s has the time %v and the mode %v", name, info.ModTime(), info.Mode())
		}
	}
}

func TestRootsShareFilesAndCannotChangeThem(t *testing.T) {
	s, _ := newStore(t)
	base := layer{file("shared", "1"), file("replaced", "1")}
	first := build(t, s, stored(s, imageOf(base)))
	second := build(t, s, stored(s, imageOf(base, layer{
		mode(0o4777, hard("alias", "replaced")), mode(0o600, file("alias", "2")), file("replaced", "3"),
	})))
	if !os.SameFile(must(os.Stat(first+"/shared")), must(os.Stat(second+"/shared"))) {
		t.Error("the file was unpacked twice")
	}
	wantTree(t, snapshot(first), "replaced=1,shared=1")
	wantTree(t, snapshot(second), "alias=2 -rw-------,replaced=3,shared=1")
}

func TestNamesOfHostFilesStayInTheRoot(t *testing.T) {
	s, _ := newStore(t)
	outside := t.TempDir()
	must(0, os.WriteFile(outside+"/file", []byte("mine"), 0o600))
	before := snapshot(outside)
	climb := strings.Repeat("../", 30) + outside
	for _, entries := range []layer{
		{file(outside+"/file", "x"), file(climb+"/new", "x")},
		{symlink("l", outside), file("l/file", "x"), mode(0o777, dir("l/."))},
		{symlink("l", climb), file("l/.wh.file", ""), file("l/.wh..wh..opq", "")},
		{symlink("l", outside+"/file"), hard("h", "l"), file("h", "x"), mode(0o777, file("l", "x"))},
		{file(".wh..", ""), file(".wh...", ""), file(".wh.", "")},
	} {
		build(t, s, stored(s, imageOf(entries)))
		build(t, s, workload.Workload{Layers: []workload.Layer{tarLayer(s, entries[0]), tarLayer(s, entries[1:]...)}})
	}
	for _, target := range []string{outside + "/file", climb + "/file", "l/file"} {
		_, err := Build(t.Context(), s, stored(s, imageOf(layer{symlink("l", outside), hard("h", target)})))
		if !fault.Is(err, fault.Integrity) {
			t.Errorf("a hard link to %s gave %v", target, err)
		}
	}
	if diff := cmp.Diff(before, snapshot(outside)); diff != "" {
		t.Error(diff)
	}
}

func TestMissingContent(t *testing.T) {
	s, _ := newStore(t)
	image := imageOf(layer{file("a", "1")})
	wantMissing := func(what string, w workload.Workload) {
		if _, err := Build(t.Context(), s, w); !errors.Is(err, fs.ErrNotExist) || !fault.Is(err, fault.NotFound) {
			t.Errorf("without %s: %v", what, err)
		}
	}
	wantMissing("the manifest", workload.Workload{Image: image.Digest})
	wantMissing("the layer", workload.Workload{Image: put(s, image.Bytes)})
	wantMissing("a digest", workload.Workload{Layers: []workload.Layer{{Digest: "../x", Format: workload.Tar}}})
}

func TestAWarmRootReadsNoBlob(t *testing.T) {
	s, home := newStore(t)
	w := stored(s, imageOf(layer{file("a", "1")}))
	cold := build(t, s, w)
	must(0, os.RemoveAll(home+"/blobs"))
	if warm := build(t, s, w); warm != cold {
		t.Errorf("%s is not %s", warm, cold)
	}
}

func TestVerifyMakesTheNextBuildSound(t *testing.T) {
	s, _ := newStore(t)
	w := stored(s, imageOf(layer{file("a", "1")}, layer{file("b", "1")}))
	must(0, os.WriteFile(build(t, s, w)+"/a", []byte("2"), 0))
	var kinds []store.Kind
	for _, damage := range must(s.Verify(t.Context())).Damaged {
		kinds = append(kinds, damage.Kind)
	}
	if slices.Sort(kinds); !slices.Equal(kinds, []store.Kind{store.Layer, store.Root}) {
		t.Errorf("damaged: %v", kinds)
	}
	wantTree(t, snapshot(build(t, s, w)), "a=1,b=1")
}

func TestBuildsBesideGC(t *testing.T) {
	s, home := newStore(t)
	ctx, stop := context.WithCancel(t.Context())
	var collector, runs sync.WaitGroup
	collector.Go(func() {
		for ctx.Err() == nil {
			if _, err := store.New(home).GC(ctx, 0); err != nil && ctx.Err() == nil {
				t.Error(err)
			}
			time.Sleep(time.Millisecond)
		}
	})
	for n := range 8 {
		runs.Go(func() {
			for range 10 {
				release := must(s.Hold())
				tree, err := Build(ctx, s, stored(s, imageOf(layer{file("base", "1")}, layer{file("n", fmt.Sprint(n%2))})))
				release()
				if err != nil {
					t.Error(err)
					return
				}
				time.Sleep(5 * time.Millisecond)
				wantTree(t, snapshot(tree.Dir), fmt.Sprint("base=1,n=", n%2))
				tree.Close()
			}
		})
	}
	runs.Wait()
	stop()
	collector.Wait()
}

func TestMoreLinksThanTheFileSystemAllows(t *testing.T) {
	s, _ := newStore(t)
	base := layer{mode(0o755, file("box", "1"))}
	box, elsewhere := build(t, s, stored(s, imageOf(base)))+"/box", t.TempDir()
	for i := 0; i < 1<<16 && os.Link(box, fmt.Sprint(elsewhere, "/", i)) == nil; i++ {
		continue
	}
	root := build(t, s, stored(s, imageOf(base, layer{hard("sh", "box")})))
	wantTree(t, snapshot(root), "box=1 -rwxr-xr-x,sh=1 -rwxr-xr-x")
	if !os.SameFile(must(os.Stat(root+"/box")), must(os.Stat(root+"/sh"))) {
		t.Error("each name has a copy of its own")
	}
}
