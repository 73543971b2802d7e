package installed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func TestStampFollowsTheHostsPython(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"bin/python3", "venv/bin/python3", "pyenv/shims/python3", "pyenv/versions/3.12.1/bin/python3", "project/src/main.py"} {
		write(t, filepath.Join(dir, name), "")
	}
	write(t, dir+"/venv/pyvenv.cfg", "version = 3.12\r\nhome = "+dir+"/bin\r\n")
	t.Chdir(dir)
	stamp := func() string {
		stamp, err := Stamp("")
		if err != nil {
			t.Fatal(err)
		}
		return stamp
	}
	for _, step := range []struct {
		name    string
		do      func()
		changes bool
	}{
		{"PATH", func() { t.Setenv("PATH", dir+"/bin") }, true},
		{"a later entry of PATH", func() { t.Setenv("PATH", dir+"/bin:"+dir+"/venv/bin") }, false},
		{"an upgrade", func() { write(t, dir+"/bin/python3", "2") }, true},
		{"a virtual environment", func() { t.Setenv("PATH", dir+"/venv/bin") }, true},
		{"an upgrade of its base", func() { write(t, dir+"/bin/python3", "33") }, true},
		{"pyenv", func() { t.Setenv("PATH", dir+"/pyenv/shims:"+dir+"/bin") }, true},
		{"another folder", func() { t.Chdir(dir + "/project/src") }, false},
		{"pyenv global", func() { write(t, dir+"/pyenv/version", "3.12.1") }, true},
		{"pyenv local", func() { write(t, dir+"/project/.python-version", "3.12.1") }, true},
		{"pyenv shell", func() { t.Setenv("PYENV_VERSION", "3.12.1-other") }, true},
		{"pyenv install --force", func() { write(t, dir+"/pyenv/versions/3.12.1/bin/python3", "2") }, true},
		{"an upgrade of pyenv's system Python", func() { write(t, dir+"/bin/python3", "444") }, true},
	} {
		before := stamp()
		step.do()
		if changed := stamp() != before; changed != step.changes {
			t.Errorf("after %s, changed is %t", step.name, changed)
		}
	}
}

func TestRelativePathEntriesAreNeverRun(t *testing.T) {
	dir := t.TempDir()
	const announce = "#!/bin/sh\necho the local program ran >&2\n"
	write(t, dir+"/python3", announce)
	write(t, dir+"/bin/python3", announce)
	write(t, dir+"/shims/python3", "#!/bin/sh\necho \"PATH is $PATH.\" >&2\n")
	t.Chdir(dir)
	for path, want := range map[string]string{
		".::bin":                  "there is no python3 on PATH",
		".:bin:" + dir + "/shims": "PATH is " + dir + "/shims.",
	} {
		t.Setenv("PATH", path)
		if _, err := Find(t.Context(), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("PATH=%s: got %v, want %q", path, err, want)
		}
	}
}
