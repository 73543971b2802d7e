package manifest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestOddFieldsAreReadAsNPMReadsThem(t *testing.T) {
	m, err := Parse([]byte("\uFEFF" + `{"name": "@s/a", "version": "1.0.0", "engines": ["node >= 0.4"], "os": "linux", "deprecated": false,
		"bin": "./../../cli.js", "bundledDependencies": true, "scripts": {"postinstall": "x", "test": "y"},
		"peerDependencies": {"b": "1", "p": "2"}, "peerDependenciesMeta": {"p": {"optional": true}},
		"dependencies": {"b": "3", "o": "4"}, "optionalDependencies": {"o": "5"}}`))
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(m.Dependencies, m.Bundled, m.OS, m.Commands, m.InstallScripts, m.Engine+m.Deprecated)
	if want := "[{b 3 false false} {o 5 false true} {p 2 true true}] [b o] [linux] map[a:cli.js] [postinstall]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOtherSourcesAreRefusedByName(t *testing.T) {
	for text, source := range map[string]string{
		"user/repo#main": "git", "github:u/r": "git", "git+https://u:hunter2@git.example/r.git": "git", "git@git.example:u/r": "git",
		"https://u:hunter2@files.example/a.tgz": "URL", "file:../a": "local path", "./a": "local path", "workspace:*": "local path",
	} {
		_, err := ParseSpec("left", text)
		if message := fmt.Sprint(err); !strings.Contains(message, "left comes from a "+source) || strings.Contains(message, "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestMisfit(t *testing.T) {
	here := Platform{OS: "linux", CPU: "x64", Libc: "glibc"}
	for fields, fits := range map[string]bool{
		`"os": ["!win32"]`: true, `"os": ["darwin", "linux"], "cpu": ["any"]`: true,
		`"os": ["!linux"]`: false, `"os": ["!win32", "darwin"]`: false, `"cpu": ["arm64"]`: false, `"libc": "musl"`: false,
	} {
		if m, _ := Parse([]byte("{" + fields + "}")); (here.Misfit(m) == "") != fits {
			t.Errorf("%s: %q", fields, here.Misfit(m))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"name": "a", "version": "1.0.0", "bin": {"../x": "/y"}, "dependencies": {"@s/b": "npm:c@^1 || 2.x", "..": "1"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := Parse([]byte(text))
		if err != nil {
			return
		}
		for name, file := range m.Commands {
			if !filepath.IsLocal(name) || strings.Contains(name, "/") || !filepath.IsLocal(file) {
				t.Errorf("the command %q is %q", name, file)
			}
		}
		for _, d := range m.Dependencies {
			if spec, err := ParseSpec(d.Name, d.Spec); err == nil && (spec.Allows(m) && m.Name != spec.Package || !filepath.IsLocal(d.Name)) {
				t.Errorf("accepted %v", d)
			}
		}
	})
}
