package wasi_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/wasi"
)

// WASI's errors, as the Go guest prints them.
const (
	denied        = "errno 2"
	badDescriptor = "errno 8"
	exists        = "errno 20"
	isFolder      = "errno 31"
	loop          = "errno 32"
	missing       = "errno 44"
	notFolder     = "errno 54"
	notEmpty      = "errno 55"
	forbidden     = "errno 63"
	readOnly      = "errno 69"
	crossDevice   = "errno 75"
)

// folderOf makes files of mode 0600, and symlinks from content that starts with "->".
func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "my données")
	must(t, os.Mkdir(folder, 0o700))
	for name, content := range files {
		path := filepath.Join(folder, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return folder
}

func expectFiles(t *testing.T, folder string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if target, err := os.Readlink(filepath.Join(folder, name)); err == nil {
			got[name] = "->" + target
			return nil
		}
		content, err := os.ReadFile(filepath.Join(folder, name))
		got[name] = string(content)
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("the host has %q, want %q", got, want)
	}
}

func TestWritableFolderWorks(t *testing.T) {
	folder := folderOf(t, map[string]string{"old": "stale", "gone": "x"})
	script{
		{"write|/w/old|new", "ok"}, {"append|/w/old|er", "ok"}, {"read|/w/old", "newer"},
		{"mkdir|/w/a/b c", "ok"}, {"write|/w/a/é|abcdef", "ok"}, {"patch|/w/a/é|XY", "XY"}, {"excl|/w/a/é", exists},
		{"rename|/w/a/é|/w/a/b c/moved", "ok"}, {"list|/w/a", "b c"}, {"size|/w/a/b c/moved", "3"},
		{"link|/w/old|/w/a/hard", "ok"}, {"symlink|../old|/w/a/soft", "ok"}, {"readlink|/w/a/soft", "../old"},
		{"read|/w/a/soft", "newer"}, {"nofollow|/w/a/soft", loop}, {"read|/w/old/", notFolder},
		{"rmdir|/w/a", notEmpty}, {"unlink|/w/a", isFolder}, {"rmdir|/w/gone", notFolder}, {"unlink|/w/gone", "ok"},
		{"mkdir|/w/brief", "ok"}, {"rmdir|/w/brief", "ok"}, {"touch|/w/old", "ok"}, {"list|/w", "a old"},
	}.check(t, authority.Mount{Host: folder, Guest: "/w", Writable: true})

	expectFiles(t, folder, map[string]string{"old": "newer", "a/hard": "newer", "a/soft": "->../old", "a/b c/moved": "aXY"})
	made, err := os.Stat(filepath.Join(folder, "a/b c/moved"))
	must(t, err)
	if made.Mode()&^0o666 != 0 || int(made.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		t.Errorf("a new file has mode %s and %+v", made.Mode(), made.Sys())
	}
	if touched, err := os.Stat(filepath.Join(folder, "old")); err != nil || touched.ModTime().Unix() != 1e9 {
		t.Errorf("its time was not set: %v", err)
	}
}

func TestLongFolderIsListedWhole(t *testing.T) {
	files, names := map[string]string{}, make([]string, 700)
	for i := range names {
		names[i] = fmt.Sprintf("file-%04d", i)
		files[names[i]] = ""
	}
	script{{"list|/r", strings.Join(names, " ")}}.check(t, authority.Mount{Host: folderOf(t, files), Guest: "/r"})
}

func TestReadOnlyFolderCannotChange(t *testing.T) {
	files := map[string]string{"f": "kept", "d/g": "kept"}
	folder, other := folderOf(t, files), folderOf(t, nil)
	script{
		{"read|/r/f", "kept"}, {"list|/r", "d f"},
		{"creat|/r/new", readOnly}, {"trunc|/r/f", readOnly}, {"write|/r/f|x", readOnly}, {"append|/r/f|x", readOnly},
		{"shrink|/r/f", "errno 28"}, {"touch|/r/f", readOnly}, {"mkdir|/r/new", readOnly}, {"rmdir|/r/d", readOnly},
		{"unlink|/r/f", readOnly}, {"rename|/r/f|/r/h", readOnly}, {"symlink|f|/r/s", readOnly}, {"link|/r/f|/r/h", readOnly},
		{"link|/r/f|/w/f", crossDevice}, {"rename|/r/f|/w/f", crossDevice},
	}.check(t, authority.Mount{Host: folder, Guest: "/r"}, authority.Mount{Host: other, Guest: "/w", Writable: true})
	expectFiles(t, folder, files)
	expectFiles(t, other, nil)
}

func TestSymlinksDoNotLeadOut(t *testing.T) {
	files := map[string]string{"secret": "kept", "in/up": "->..", "in/file": "->../secret", "in/dangling": "->../new", "in/mine": "x"}
	folder := folderOf(t, files)
	files["in/absolute"] = "->" + filepath.Join(folder, "secret")
	must(t, os.Symlink(filepath.Join(folder, "secret"), filepath.Join(folder, "in/absolute")))
	var steps script
	for _, step := range []string{
		"read|/w/file", "read|/w/absolute", "read|/w/up/secret", "size|/w/file", "size|/w/up/", "list|/w/up", "list|/w/up/",
		"write|/w/file|x", "write|/w/dangling|x", "touch|/w/file", "unlink|/w/up/secret", "rename|/w/mine|/w/up/moved",
		"link|/w/up/secret|/w/stolen", "symlink|../secret|/w/new", "symlink|/etc|/w/new",
	} {
		steps = append(steps, [2]string{step, forbidden})
	}
	steps.check(t, authority.Mount{Host: filepath.Join(folder, "in"), Guest: "/w", Writable: true})
	expectFiles(t, folder, files)
}

// Language runtimes resolve ".." themselves, so this asks WASI directly.
func TestDotDotDoesNotLeadOut(t *testing.T) {
	folder := folderOf(t, map[string]string{"secret": "x", "in/d/mine": "x"})
	for path, errno := range map[string]int{"d/../d/mine": 0, "../secret": 63, "d/../../secret": 63, filepath.Join(folder, "secret"): 63} {
		module := wasmtest.Command(wasmtest.Const(3)+wasmtest.Const(1)+wasmtest.Const(0)+wasmtest.Const(len(path))+wasmtest.Const(4096)+wasmtest.Call(0)+wasmtest.Call(1),
			wasmtest.Import{Name: "path_filestat_get", Params: strings.Repeat(wasmtest.I32, 5), Results: wasmtest.I32}, procExit)
		module.Data = path
		job := jobOf(t, module.Bytes())
		job.Mounts = []authority.Mount{{Host: filepath.Join(folder, "in"), Guest: "/r"}}
		expectEnding(t, run(t, job), isolation.Exited, errno)
	}
}

func TestSetIDFilesAndPipesAreLeftAlone(t *testing.T) {
	folder := folderOf(t, map[string]string{"tool": "kept"})
	must(t, os.Chmod(filepath.Join(folder, "tool"), 0o700|os.ModeSetuid), syscall.Mkfifo(filepath.Join(folder, "pipe"), 0o600))
	script{
		{"write|/w/tool|x", forbidden}, {"link|/w/tool|/w/copy", forbidden}, {"read|/w/tool", "kept"}, {"read|/w/pipe", denied},
	}.check(t, authority.Mount{Host: folder, Guest: "/w", Writable: true})
}

func TestSingleFilesShowNothingBesideThem(t *testing.T) {
	folder := folderOf(t, map[string]string{"a": "input", "b": "old", "sibling": "secret"})
	data := folderOf(t, map[string]string{"own": "mine", "deep/other": "kept"})
	a, b := filepath.Join(folder, "a"), filepath.Join(folder, "b")
	script{
		{"read|/io/in", "input"}, {"write|/io/in|x", readOnly}, {"write|/io/out|result", "ok"}, {"list|/io", "in out"},
		{"read|/io/sibling", missing}, {"read|/io/a", missing}, {"read|/io/in/x", notFolder}, {"write|/io/new|x", readOnly},
		{"touch|/io/out", "ok"}, {"excl|/io/out", exists}, {"size|/io/out", "6"}, {"unlink|/io/out", forbidden}, {"rename|/io/out|/io/out", forbidden},
		{"read|/top", "input"}, {"list|/", "data io top"},
		{"list|/data/deep", "extra other"}, {"read|/data/deep/extra", "input"}, {"read|/data/deep/other", "kept"},
	}.check(t,
		authority.Mount{Host: a, Guest: "/io/in"}, authority.Mount{Host: b, Guest: "/io/out", Writable: true},
		authority.Mount{Host: a, Guest: "/top"},
		authority.Mount{Host: data, Guest: "/data"}, authority.Mount{Host: a, Guest: "/data/deep/extra"})
	expectFiles(t, folder, map[string]string{"a": "input", "b": "result", "sibling": "secret"})
}

func TestNestedGrants(t *testing.T) {
	folder := folderOf(t, map[string]string{"part/f": "x"})
	outer, inner := authority.Mount{Host: folder, Guest: "/p"}, authority.Mount{Host: filepath.Join(folder, "part"), Guest: "/p/part", Writable: true}
	script{{"write|/p/part/f|y", "ok"}, {"write|/p/f|y", readOnly}, {"list|/p", "part"}}.check(t, outer, inner)

	outer.Writable, inner.Writable = true, false
	job := jobOf(t, wasmtest.Command("").Bytes())
	job.Mounts = []authority.Mount{outer, inner}
	if _, err := wasi.New(sharedCache).Run(t.Context(), job); !fault.Is(err, fault.Unsupported) {
		t.Errorf("a read-only part of a writable grant: got %v", err)
	}
}
