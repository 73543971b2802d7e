package abilitydir_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/internal/abilitydir"
	"github.com/capbroker/capbroker/internal/errtest"
)

var must = errtest.Check

func TestALayerDependsOnlyOnWhatRuns(t *testing.T) {
	layer := func(mode os.FileMode, extra string) []byte {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "main.py"), []byte("pass"), mode))
		must(t, os.Symlink("main.py", filepath.Join(dir, "alias.py")))
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, extra)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, extra), nil, 0o600))
		data, err := abilitydir.Folder{Path: dir}.Layer()
		must(t, err)
		return data
	}
	plain := layer(0o644, ".env")
	if !bytes.Equal(plain, layer(0o600, "__pycache__/main.pyc")) || !bytes.Equal(plain, layer(0o644, ".git/config")) {
		t.Error("a hidden file, a cache or a read permission counts")
	}
	if bytes.Equal(plain, layer(0o755, ".env")) || bytes.Equal(plain, layer(0o644, "lib/more.py")) {
		t.Error("an execute permission or a file does not count")
	}
}

func TestWhatAFolderCannotHold(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	must(t, os.WriteFile(outside, nil, 0o600))
	for name, create := range map[string]func(string) error{
		"absolute": func(name string) error { return os.Symlink(outside, name) },
		"relative": func(name string) error {
			target, _ := filepath.Rel(filepath.Dir(name), outside)
			return os.Symlink(target, name)
		},
		"loop": func(name string) error { return os.Symlink(".", name) },
		"pipe": func(name string) error { return unix.Mkfifo(name, 0o600) },
		"huge": func(name string) error {
			must(t, os.WriteFile(name, nil, 0o600))
			return os.Truncate(name, 65<<20)
		},
	} {
		dir := t.TempDir()
		must(t, create(filepath.Join(dir, name)))
		if _, err := (abilitydir.Folder{Path: dir}).Layer(); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnchor(t *testing.T) {
	for locator, want := range map[string]string{
		"wasm:x.wasm": "wasm:/p/x.wasm", "WASM:../x": "wasm:/x", "folder:.": "folder:/p", "oci:./layout:tag": "oci:/p/layout:tag",
		"pypi:p": "pypi:p", "wasm:/x.wasm": "wasm:/x.wasm", "wasm:https://h.test/x.wasm": "wasm:https://h.test/x.wasm",
	} {
		if got := abilitydir.Anchor(locator, "/p"); got != want {
			t.Errorf("%s is %s", locator, got)
		}
	}
}
