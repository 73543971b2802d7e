package wheeltest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
)

// Wheel describes a wheel. Only Name is needed.
type Wheel struct {
	Name    string
	Version string // "1.0" if empty
	Tag     string // "py3-none-any" if empty
	// Files maps paths in the archive to their content. A path that starts with
	// ".data/" or ".dist-info/" goes into the wheel's folder of that kind.
	Files          map[string]string
	Requires       []string
	Extras         []string
	RequiresPython string
	// Headers are further lines of METADATA, as "Summary: text".
	Headers []string
	// Scripts maps console scripts to their "module:function".
	Scripts map[string]string
	// Yanked is how an Index lists it.
	Yanked bool
	// Provenance is the PEP 740 object that an Index serves for it, if any.
	Provenance []byte
}

func (w Wheel) version() string { return cmp.Or(w.Version, "1.0") }
func (w Wheel) tag() string     { return cmp.Or(w.Tag, "py3-none-any") }
func (w Wheel) stem() string    { return strings.ReplaceAll(w.Name, "-", "_") + "-" + w.version() }

// Filename is the name of the wheel's file.
func (w Wheel) Filename() string { return w.stem() + "-" + w.tag() + ".whl" }

// Metadata is the text of its METADATA.
func (w Wheel) Metadata() string {
	lines := append([]string{"Metadata-Version: 2.1", "Name: " + w.Name, "Version: " + w.version()}, w.Headers...)
	if w.RequiresPython != "" {
		lines = append(lines, "Requires-Python: "+w.RequiresPython)
	}
	for _, extra := range w.Extras {
		lines = append(lines, "Provides-Extra: "+extra)
	}
	for _, requirement := range w.Requires {
		lines = append(lines, "Requires-Dist: "+requirement)
	}
	return strings.Join(lines, "\n") + "\n"
}

// Bytes builds the archive. The same description gives the same bytes.
func (w Wheel) Bytes() []byte {
	files := map[string]string{
		".dist-info/METADATA": w.Metadata(),
		".dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + w.tag() + "\n",
		".dist-info/RECORD":   "",
	}
	if len(w.Scripts) > 0 {
		entryPoints := []string{"[console_scripts]"}
		for _, name := range slices.Sorted(maps.Keys(w.Scripts)) {
			entryPoints = append(entryPoints, name+" = "+w.Scripts[name])
		}
		files[".dist-info/entry_points.txt"] = strings.Join(entryPoints, "\n") + "\n"
	}
	maps.Copy(files, w.Files)

	var archive bytes.Buffer
	zipper := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content := files[name]
		if strings.HasPrefix(name, ".data/") || strings.HasPrefix(name, ".dist-info/") {
			name = w.stem() + name
		}
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if len(content) > 1<<20 { // quicker, and a large file makes a large wheel
			header.Method = zip.Store
		}
		file, err := zipper.CreateHeader(header)
		if err != nil {
			panic(fmt.Sprintf("wheeltest: %q: %v", name, err))
		}
		_, _ = file.Write([]byte(content)) // memory does not fail
	}
	_ = zipper.Close()
	return archive.Bytes()
}

// Digest is that of Bytes.
func (w Wheel) Digest() digest.Digest { return digest.SHA256.FromBytes(w.Bytes()) }

// Write saves the wheel in a temporary folder, and returns its path.
func (w Wheel) Write(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), w.Filename())
	if err := os.WriteFile(path, w.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Open saves the wheel and opens it until the test ends.
func (w Wheel) Open(t testing.TB) *os.File {
	t.Helper()
	file, err := os.Open(w.Write(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}
