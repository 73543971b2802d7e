package node

import (
	"archive/tar"
	"bytes"
	"embed"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/tarball"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/tree"
)

//go:embed shim
var shim embed.FS

// Support makes the layer that holds the shim, and the .bin links of installed packages.
func Support(installed []*tree.Node) ([]byte, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	err := fs.WalkDir(shim, "shim", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := shim.ReadFile(name)
		if err == nil {
			err = archive.WriteHeader(tarball.Header(path.Join(Project, name), int64(len(text)), false))
		}
		if err == nil {
			_, err = archive.Write(text)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	links := commandLinks(installed)
	for _, name := range slices.Sorted(maps.Keys(links)) {
		header := tarball.Header(name, 0, true)
		header.Typeflag, header.Linkname = tar.TypeSymlink, links[name]
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return layer.Bytes(), err
}

// commandLinks gives a contested name to the first package that has it.
func commandLinks(installed []*tree.Node) map[string]string {
	links := map[string]string{}
	for _, n := range slices.Backward(installed) {
		for name, file := range n.Commands {
			links[path.Join(Project, strings.TrimSuffix(n.Path(), n.Folder), ".bin", name)] = path.Join("..", n.Folder, file)
		}
	}
	return links
}
