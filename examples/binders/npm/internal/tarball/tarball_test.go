package tarball

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/registrytest"
	"github.com/capbroker/capbroker/fault"
)

var file = registrytest.File

func special(kind byte, name, target string) registrytest.Entry {
	return registrytest.Entry{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target}}
}

func repack(tarball []byte) (c *Contents, layer []byte, files []string, err error) {
	if c, err = Read(bytes.NewReader(tarball)); err != nil {
		return nil, nil, nil, err
	}
	var written bytes.Buffer
	err = c.WriteLayer(&written, bytes.NewReader(tarball), "at")
	for archive := tar.NewReader(bytes.NewReader(written.Bytes())); ; {
		header, end := archive.Next()
		if end != nil {
			return c, written.Bytes(), files, err
		}
		body, _ := io.ReadAll(archive)
		files = append(files, fmt.Sprintf("%s %o %.3s", header.Name, header.Mode, body))
	}
}

func TestALayerHoldsWhatNPMInstalls(t *testing.T) {
	c, layer, files, err := repack(registrytest.Tarball(
		special(tar.TypeDir, "other top/", ""),
		file("other top/package.json", `{"directories": {"bin": "./bin"}}`),
		file("other top/./a.js", "old"), file("other top/a.js", "new"),
		file("other top/bin/run", "#!/bin/sh"), file("other top/binding.gyp", "{}"), file("other top/é", ""),
		file("other top/node_modules/stowaway/index.js", ""),
		special(tar.TypeSymlink, "other top/bin/alias", "../a.js"),
	))
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(files, c.Manifest.Commands, c.Programs, c.Manifest.InstallScripts)
	if want := `[at/package.json 644 {"d at/a.js 644 new at/bin/run 755 #!/ at/binding.gyp 644 {} at/é 644 ] map[run:bin/run] [bin/run] [node-gyp]`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := digest.FromBytes(layer); got != "sha256:f598509d91db4618cb6a85f62e2839fe00e2de45cb1d2ca95c9d6b0bb56b5fbb" {
		t.Errorf("the layer is now %s, which breaks every lock", got)
	}
}

func TestHostileTarballsAreRefused(t *testing.T) {
	for want, entry := range map[string]registrytest.Entry{
		"\"package/../x\", which leaves": file("package/../x", ""),
		"\"/etc/x\", which leaves":       file("/etc/x", ""),
		"would delete files":             file("package/.wh..wh..opq", ""),
		"\"package/a\", a link out":      special(tar.TypeSymlink, "package/a", "../other"),
		"\"package/b\", a link out":      special(tar.TypeLink, "package/b", "/etc/passwd"),
		"not a file, folder or link":     special(tar.TypeFifo, "package/a", ""),
		"both a file and a folder":       file("package/package.json/x", ""),
		"package.json is malformed":      file("package/package.json", "{"),
		"tarball is malformed":           {Header: tar.Header{Name: "package/cut", Size: 1000}},
		"MiB unpacked":                   {Header: tar.Header{Name: "package/bomb", Size: 1 << 40}},
		"bytes in a name":                file("package/"+strings.Repeat("a/", 600)+"a", ""),
	} {
		_, _, _, err := repack(registrytest.Tarball(file("package/package.json", "{}"), entry))
		if !fault.Is(err, fault.Integrity) && !fault.Is(err, fault.TooLarge) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// BenchmarkCrowdedTarball has as many entries as are allowed: bundled packages, and files far down.
func BenchmarkCrowdedTarball(b *testing.B) {
	entries := []registrytest.Entry{file("package/package.json", `{"bundleDependencies": ["a"]}`)}
	for i := range maxEntries/2 - 1 {
		entries = append(entries, file(fmt.Sprintf("package/node_modules/%06d/package.json", i), ""), file(fmt.Sprint("package/", strings.Repeat("a/", 500), i), ""))
	}
	crowded := registrytest.Tarball(entries...)
	for b.Loop() {
		if _, err := Read(bytes.NewReader(crowded)); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("package/./a//b")
	f.Fuzz(func(t *testing.T, text string) {
		if name, err := fileName(&tar.Header{Typeflag: tar.TypeReg, Name: text}); err == nil && name != "" && !filepath.IsLocal(name) {
			t.Errorf("%q is installed as %q", text, name)
		}
	})
}
