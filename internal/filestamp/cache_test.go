package filestamp

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/capbroker/capbroker/internal/errtest"
)

func TestACacheReadsAgainOnlyWhatMayHaveChanged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	var cache Cache[string]
	var failure error
	expect := func(when, want string, wantRead bool) {
		t.Helper()
		read := false
		got, _ := cache.Get(path, func() (string, error) {
			text, err := os.ReadFile(path)
			read = true
			return string(text), errors.Join(err, failure)
		})
		if got != want || read != wantRead {
			t.Errorf("%s: got %q, and read is %t", when, got, read)
		}
	}
	errtest.Check(t, os.WriteFile(path, []byte("one"), 0o600))
	clock = func() time.Time { return time.Now().Add(-time.Hour) }
	defer func() { clock = time.Now }()
	expect("new", "one", true)
	expect("still young", "one", true)

	clock = func() time.Time { return time.Now().Add(time.Hour) }
	failure = errors.New("it does not parse")
	expect("failing", "one", true)
	failure = nil
	expect("settled", "one", true)
	expect("unchanged", "one", false)

	// An edit that keeps the size and the modification time.
	info, err := os.Stat(path)
	errtest.Check(t, err)
	for before := Of(path); Of(path) == before; {
		errtest.Check(t, os.WriteFile(path, []byte("two"), 0o600))
		errtest.Check(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	}
	expect("edited", "two", true)
	errtest.Check(t, os.Remove(path))
	expect("removed", "", true)
}

func TestWhatWasReadThroughASwappedLinkIsNotKept(t *testing.T) {
	clock = func() time.Time { return time.Now().Add(time.Hour) }
	defer func() { clock = time.Now }()
	t.Chdir(t.TempDir())
	point := func(to string) { errtest.Check(t, errors.Join(os.Symlink(to, "next"), os.Rename("next", "link"))) }
	errtest.Check(t, errors.Join(os.WriteFile("strict", []byte("strict"), 0o600), os.WriteFile("lax", []byte("lax"), 0o600)))
	var cache Cache[[]byte]
	point("strict")
	_, err := cache.Get("link", func() ([]byte, error) { point("lax"); return os.ReadFile("link") })
	errtest.Check(t, err)
	point("strict")
	if got, _ := cache.Get("link", func() ([]byte, error) { return os.ReadFile("link") }); string(got) != "strict" {
		t.Errorf("got %q", got)
	}
}

func TestAbsenceIsKeptOnlyIfNothingCameAndWent(t *testing.T) {
	clock = func() time.Time { return time.Now().Add(time.Hour) }
	defer func() { clock = time.Now }()
	dir := t.TempDir()
	path := filepath.Join(dir, "folder", "file")
	var cache Cache[string]
	expect := func(read, want string, meanwhile func()) {
		t.Helper()
		if got, _ := cache.Get(path, func() (string, error) { meanwhile(); return read, nil }); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect("fleeting", "fleeting", func() {
		for before := At(dir); At(dir) == before; {
			errtest.Check(t, os.Mkdir(filepath.Dir(path), 0o700), os.Remove(filepath.Dir(path)))
		}
	})
	expect("absent", "absent", func() {})
	expect("read again", "absent", func() {})
	errtest.Check(t, os.Mkdir(filepath.Dir(path), 0o700), os.Symlink("nowhere", path))
	expect("a dangling link", "a dangling link", func() {})
}
