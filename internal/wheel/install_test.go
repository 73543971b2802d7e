package wheel_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wheel"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

const sitePackages = "opt/env/lib/python3.13/site-packages/"

// install gives "mode content" for each file and folder that Install lists.
func install(t *testing.T, archive []byte) (map[string]string, error) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "wheel")
	if err := os.WriteFile(name, archive, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	installed, err := wheel.Install(file, "/opt/env", "3.13")
	if err != nil {
		return nil, err
	}
	tree := map[string]string{}
	for _, file := range installed {
		if parent := path.Dir(file.Path); parent != "." && tree[parent] != "drwxr-xr-x " {
			t.Errorf("%s comes before its folder", file.Path)
		}
		content, err := contentOf(file)
		if err != nil {
			return nil, err
		}
		tree[file.Path] = fmt.Sprintf("%v %s", file.Mode, content)
	}
	return tree, nil
}

func contentOf(file wheel.Installed) ([]byte, error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func TestInstallPlacesEachScheme(t *testing.T) {
	large := strings.Repeat("0123456789", 100_000)
	tree, err := install(t, wheeltest.Wheel{
		Name: "Demo", Scripts: map[string]string{"demo": "demo.cli:App.main"},
		Files: map[string]string{
			"demo/__init__.py": large, ".data/purelib/pure.py": "pure", ".data/platlib/plat.so": "plat",
			".data/scripts/tool": "#!pythonw -E\r\nprint()", ".data/scripts/binary": "\x7fELF", ".data/scripts/demo": "replaced",
			".data/data/share/demo.1": "page", ".data/headers/demo.h": "header",
			".dist-info/RECORD": "Demo-1.0.data/purelib/pure.py,sha256=abc,4\nmissing.py,,\n",
		},
	}.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"opt":                             "drwxr-xr-x ",
		sitePackages + "demo":             "drwxr-xr-x ",
		sitePackages + "demo/__init__.py": "-rw-r--r-- " + large,
		sitePackages + "pure.py":          "-rw-r--r-- pure",
		sitePackages + "plat.so":          "-rw-r--r-- plat",
		"opt/env/share/demo.1":            "-rw-r--r-- page",
		"opt/env/bin/binary":              "-rwxr-xr-x \x7fELF",
		"opt/env/bin/tool":                "-rwxr-xr-x #!/opt/env/bin/python\nprint()",
		"opt/env/bin/demo": "-rwxr-xr-x #!/opt/env/bin/python\nimport sys\nfrom demo.cli import App\n" +
			"if __name__ == \"__main__\":\n    sys.exit(App.main())\n",
		"opt/env/include/site/python3.13/Demo/demo.h": "-rw-r--r-- header",
	} {
		if diff := cmp.Diff(want, tree[name]); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	record := tree[sitePackages+"Demo-1.0.dist-info/RECORD"]
	for _, row := range []string{"../../../bin/binary,,\n", "\npure.py,sha256=abc,4\n", "\ndemo/__init__.py,,\n"} {
		if !strings.Contains(record, row) || strings.Contains(record, "missing") {
			t.Errorf("RECORD should have %q, and only installed files:\n%s", row, record)
		}
	}
}

func TestInstallSettlesModes(t *testing.T) {
	modes := map[string]fs.FileMode{"zero": 0, "setuid": fs.ModeSetuid | 0o700, "link": fs.ModeSymlink | 0o777}
	tree, err := install(t, withEntries(t, func(w *zip.Writer) {
		for name, mode := range modes {
			header := &zip.FileHeader{Name: "no/folder/entries/" + name}
			header.SetMode(mode)
			file, _ := w.CreateHeader(header)
			_, _ = file.Write([]byte("/etc"))
		}
	}))
	for name, want := range map[string]string{"zero": "-rw-r--r-- /etc", "setuid": "-rwxr-xr-x /etc", "link": "-rw-r--r-- /etc"} {
		if got := tree[sitePackages+"no/folder/entries/"+name]; got != want {
			t.Errorf("%s = %q, %v", name, got, err)
		}
	}
}

func TestInstallRefuses(t *testing.T) {
	stored := withEntries(t, func(w *zip.Writer) {
		file, _ := w.CreateHeader(&zip.FileHeader{Name: "a.py"})
		_, _ = file.Write([]byte("original"))
	})
	for says, archive := range map[string][]byte{
		"checksum":            bytes.Replace(stored, []byte("original"), []byte("replaced"), 1),
		"a file and a folder": withEntries(t, named("a", "a/b")),
		"bin/python":          withEntries(t, named("demo-1.0.data/scripts/python")),
		"pyvenv.cfg":          withEntries(t, named("demo-1.0.data/data/pyvenv.cfg/x")),
		"not a valid zip": withEntries(t, func(w *zip.Writer) {
			file, _ := w.CreateRaw(&zip.FileHeader{Name: "understated", CompressedSize64: 8, UncompressedSize64: 1})
			_, _ = file.Write([]byte("12345678"))
		}),
	} {
		if _, err := install(t, archive); !fault.Is(err, fault.Integrity) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: error = %v", says, err)
		}
	}
	for _, place := range [][2]string{{"/../x", "3.13"}, {"env", "3.13"}, {"/env", "3/../.."}} {
		_, err := wheel.Install(wheeltest.Wheel{Name: "demo"}.Open(t), place[0], place[1])
		if !fault.Is(err, fault.InvalidBinding) {
			t.Errorf("%v: error = %v", place, err)
		}
	}
}
