//go:build e2e

package wheel_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/wheel"
)

// TestInstallEqualsPip needs python3 with pip, and the index that pip is set up
// with. Between them the wheels use every scheme.
func TestInstallEqualsPip(t *testing.T) {
	run := func(args ...string) string {
		out, err := exec.CommandContext(t.Context(), "python3", args...).Output()
		if err != nil {
			t.Fatalf("python3 %v: %v", args, err)
		}
		return strings.TrimSpace(string(out))
	}
	python := run("-c", "import sysconfig; print(sysconfig.get_python_version())")
	downloads, environment := t.TempDir(), t.TempDir()
	run("-m", "pip", "download", "--no-deps", "--only-binary", ":all:", "-d", downloads,
		"greenlet", "ipykernel", "jmespath", "ninja", "pillow", "pygments", "zope.interface")
	archives, _ := filepath.Glob(downloads + "/*.whl")
	run("-m", "venv", "--without-pip", environment)
	before := snapshot(t, environment, nil)
	run(append([]string{"-m", "pip", "--python", environment + "/bin/python", "install", "--no-deps", "--no-compile"}, archives...)...)

	got, generated := map[string]string{}, []string{"RECORD", "INSTALLER", "REQUESTED", "direct_url.json"}
	for _, name := range archives {
		archive, err := os.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		defer archive.Close()
		installed, err := wheel.Install(archive, environment, python)
		if err != nil {
			t.Fatal(err)
		}
		w, _ := wheel.Open(archive)
		for _, script := range w.Scripts {
			if script.Target != "" { // the launchers do the same in other words
				generated = append(generated, script.Name)
			}
		}
		for _, file := range installed {
			content, err := contentOf(file)
			if err != nil {
				t.Fatal(err)
			}
			if file.Mode.IsRegular() && !slices.Contains(generated, filepath.Base(file.Path)) {
				got[strings.TrimPrefix("/"+file.Path, environment+"/")] = state(content, file.Mode)
			}
		}
	}
	want := snapshot(t, environment, generated)
	for name := range before {
		delete(want, name)
	}
	if diff := cmp.Diff(want, got); diff != "" || len(got) < 500 {
		t.Errorf("%d files; -pip +Install:\n%s", len(got), diff)
	}
}

// state says what a file holds, and whether it can be run.
func state(content []byte, mode fs.FileMode) string {
	return fmt.Sprint(digest.FromBytes(content), " ", mode&0o100 != 0)
}

func snapshot(t *testing.T, root string, except []string) map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || slices.Contains(except, entry.Name()) {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, err := os.ReadFile(filepath.Join(root, name))
		files[name] = state(content, info.Mode())
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
