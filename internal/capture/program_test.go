//go:build e2e

package capture

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"
)

func TestLibrariesThatAreFoundThroughOrigin(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my: prefix")
	check(t, os.MkdirAll(dir+"/bin", 0o755))
	check(t, os.MkdirAll(dir+"/lib/plugins", 0o755))
	check(t, os.WriteFile(dir+"/main.c", []byte("int main(void) { return 0; }\n"), 0o644))
	for _, args := range [][]string{
		{"-shared", "-Wl,-soname,$ORIGIN/../lib/libcore.so", "-o", "lib/libcore.so"},
		{"-shared", "-Wl,-soname,libhelp.so", "-o", "lib/libhelp.so"},
		{"-shared", "lib/libhelp.so", "-Wl,-rpath,$ORIGIN/..", "-o", "lib/plugins/plugin.so"},
		{"lib/libcore.so", "-o", "bin/program"},
	} {
		compile := exec.Command("cc", append([]string{"main.c", "-Wl,--no-as-needed"}, args...)...)
		compile.Dir = dir
		if complaint, err := compile.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, complaint)
		}
	}
	files, err := Program(t.Context(), "/app/bin/program", dir+"/bin/program", []string{dir + "/lib/plugins/plugin.so"}, nil)
	check(t, err)
	if got := files["/app/lib/libcore.so"].From; got != dir+"/lib/libcore.so" {
		t.Errorf("the library that is named by its path comes from %q", got)
	}
	for name, file := range files {
		if path.Base(name) == "libhelp.so" && IsFile(file.From) {
			return
		}
	}
	t.Errorf("the plugin's library is not among %v", files)
}
