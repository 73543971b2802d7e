package wheel_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wheel"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

// withEntries builds a minimal wheel, and lets add write further entries.
func withEntries(t testing.TB, add func(*zip.Writer)) []byte {
	t.Helper()
	base := wheeltest.Wheel{Name: "demo"}.Bytes()
	r, err := zip.NewReader(bytes.NewReader(base), int64(len(base)))
	if err != nil {
		t.Fatal(err)
	}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, file := range r.File {
		if err := w.Copy(file); err != nil {
			t.Fatal(err)
		}
	}
	add(w)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func named(names ...string) func(*zip.Writer) {
	return func(w *zip.Writer) {
		for _, name := range names {
			_, _ = w.CreateHeader(&zip.FileHeader{Name: name})
		}
	}
}

func read(archive []byte) (*wheel.Wheel, error) {
	return wheel.Read(bytes.NewReader(archive), int64(len(archive)))
}

func TestOpenGivesMetadataScriptsAndSite(t *testing.T) {
	w, err := wheel.Open(wheeltest.Wheel{
		Name: "Foo.Bar_baz", Version: "2.1+cpu", Requires: []string{"a>=1", `b; extra == "x"`},
		Files: map[string]string{
			"foo/__init__.py": "", ".data/purelib/pure.py": "", ".data/platlib/foo/plat.so": "",
			".data/scripts/binary": "", ".data/data/share/page": "", ".data/data/bin/other": "",
			".dist-info/entry_points.txt": "# note\r\n[console_scripts]\r\nfoo = foo.cli : App.main [x]\r\n" +
				"[pytest11]\r\nplugin = foo.plugin\r\n[gui_scripts]\r\nwindow=foo:show\r\n",
		},
	}.Open(t))
	if err != nil {
		t.Fatal(err)
	}
	if w.Name != "Foo.Bar_baz" || w.Version != "2.1+cpu" || len(w.RequiresDist) != 2 {
		t.Errorf("metadata = %+v", w.Metadata)
	}
	want := []wheel.Script{{"binary", ""}, {"foo", "foo.cli:App.main"}, {"other", ""}, {"window", "foo:show"}}
	if diff := cmp.Diff(want, w.Scripts); diff != "" {
		t.Error(diff)
	}
	if err := fstest.TestFS(w.Site(), "foo/__init__.py", "foo/plat.so", "pure.py"); err != nil {
		t.Error(err)
	}
	if leaked, _ := fs.Glob(w.Site(), "*.data"); leaked != nil {
		t.Errorf("site-packages holds %v", leaked)
	}
}

func TestStartupCode(t *testing.T) {
	w, err := wheel.Open(wheeltest.Wheel{Name: "demo", Files: map[string]string{
		"paths.pth": "# import nothing\nimporter\n", "demo/weights.pth": "import x", "demo/sitecustomize.py": "",
		"hook.pth": "src\rimport os", "marked.pth": "\uFEFFimport\tos", "sitecustomize/__init__.py": "",
		"tool.start": "tool:begin", "demo/data.start": "tool:begin",
		".data/data/lib/python3.11/site-packages/hidden.pth": "import os",
	}}.Open(t))
	if err != nil {
		t.Fatal(err)
	}
	got, err := w.StartupCode()
	if want := []string{"hidden.pth", "hook.pth", "marked.pth", "sitecustomize/__init__.py", "tool.start"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("StartupCode = %v, %v", got, err)
	}
}

func TestBadWheelsAreRefused(t *testing.T) {
	with := func(name, content string) []byte {
		return wheeltest.Wheel{Name: "demo", Files: map[string]string{name: content}}.Bytes()
	}
	for name, test := range map[string]struct {
		archive []byte
		code    fault.Code
		says    string
	}{
		"not a zip":      {[]byte("<html>"), fault.Integrity, "malformed"},
		"duplicate":      {withEntries(t, named("a.py", "./a.py")), fault.Integrity, "twice"},
		"parent":         {withEntries(t, named("a/../../b")), fault.Integrity, "leads out"},
		"parent folder":  {withEntries(t, named("../")), fault.Integrity, "leads out"},
		"absolute":       {withEntries(t, named("/etc/passwd")), fault.Integrity, "leads out"},
		"two dist-infos": {withEntries(t, named("b-1.dist-info/METADATA")), fault.Integrity, "both"},
		"unknown scheme": {with(".data/etc/x", ""), fault.Integrity, "scheme"},
		"no name":        {with(".dist-info/METADATA", "Version: 1\n"), fault.Integrity, "Name"},
		"newer format":   {with(".dist-info/WHEEL", "Wheel-Version: 2.0\n"), fault.Unsupported, "2.0"},
		"script path":    {with(".dist-info/entry_points.txt", "[console_scripts]\n../x = a:b"), fault.Integrity, "script"},
		"script code":    {with(".dist-info/entry_points.txt", "[console_scripts]\nx = a:b;c"), fault.Integrity, "script"},
		"deep":           {withEntries(t, named(strings.Repeat("a/", 200)+"b")), fault.TooLarge, "deep"},
		"bomb": {withEntries(t, func(w *zip.Writer) {
			_, _ = w.CreateRaw(&zip.FileHeader{Name: "zeros", UncompressedSize64: 1 << 63})
		}), fault.TooLarge, "expands"},
	} {
		if _, err := read(test.archive); !fault.Is(err, test.code) || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: error = %v", name, err)
		}
	}
}

func TestManyEntries(t *testing.T) {
	for count, code := range map[int]fault.Code{70_000: "", 250_001: fault.TooLarge} { // both need zip64
		_, err := read(withEntries(t, func(w *zip.Writer) {
			for i := range count {
				_, _ = w.CreateRaw(&zip.FileHeader{Name: fmt.Sprint(i)})
			}
		}))
		if code == "" && err != nil || code != "" && !fault.Is(err, code) {
			t.Errorf("%d entries: error = %v", count, err)
		}
	}
}

func TestParseMetadata(t *testing.T) {
	got, err := wheel.ParseMetadata([]byte("\uFEFFname: demo\r\nVERSION: 1.0\r\nSummary: caf\xe9\r\n" +
		"License: " + strings.Repeat("terms ", 20) + "\r\n   \r\n  \fmore: terms\r\n" +
		"Classifier: License :: OSI Approved :: MIT License\r\nRequires-Dist: a;\r\n extra == 'x'\r\n" +
		"\r\nRequires-Dist: in-the-description\r\n"))
	want := wheel.Metadata{
		Name: "demo", Version: "1.0", Summary: "caf\uFFFD", License: "MIT License", RequiresDist: []string{"a; extra == 'x'"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestManyHeaders(t *testing.T) {
	if _, err := wheel.ParseMetadata([]byte("Name: a\nVersion: 1\n" + strings.Repeat("a:\n", 100_000))); !fault.Is(err, fault.TooLarge) {
		t.Errorf("error = %v", err)
	}
}

func TestParseFilename(t *testing.T) {
	got, err := wheel.ParseFilename("Foo.Bar_baz-1!2.0+cpu-3x-py2.py3-none-a.b.whl")
	tags := []string{"py2-none-a", "py2-none-b", "py3-none-a", "py3-none-b"}
	if err != nil || got.Name != "foo-bar-baz" || got.Version != "1!2.0+cpu" || got.Build != "3x" || !slices.Equal(got.Tags(), tags) {
		t.Errorf("ParseFilename = %+v, %v", got, err)
	}
	for _, bad := range []string{
		"x.whl", "a-1-py3-none-any.zip", "a-1-py3-none-any (1).whl", "a-1/..-py3-none-any.whl", "a-1-beta-py3-none-any.whl",
		"a-1" + strings.Repeat("-"+strings.Repeat("x.", 39)+"x", 3) + ".whl",
	} {
		if _, err := wheel.ParseFilename(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("a/b.py", "Name: a\nVersion: 1\n", "[console_scripts]\na = b:c")
	f.Add(".data/data/x/site-packages/a.pth", "Name: a\n b", "[")
	f.Fuzz(func(t *testing.T, name, metadata, entryPoints string) {
		_, _ = wheel.ParseFilename(name)
		files := map[string]string{name[:min(len(name), 1000)]: entryPoints}
		maps.Copy(files, map[string]string{".dist-info/METADATA": metadata, ".dist-info/entry_points.txt": entryPoints})
		w, err := read(wheeltest.Wheel{Name: "demo", Files: files}.Bytes())
		if err != nil {
			return
		}
		for _, script := range w.Scripts {
			if strings.Contains(script.Name, "/") || script.Name == ".." || strings.ContainsAny(script.Target, "\n;( ") {
				t.Errorf("unsafe script %+v", script)
			}
		}
		if _, err := w.StartupCode(); err != nil {
			t.Error(err)
		}
	})
}
