package tarball

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/fault"
)

const (
	maxUnpacked = 1 << 30
	maxEntries  = 100_000
	maxPath     = 1024
	maxManifest = 4 << 20
)

// Contents is what a tarball says of itself.
type Contents struct {
	// Manifest's Commands and Bundled are corrected by the files that are there.
	Manifest *manifest.Manifest
	// Programs lists the command files that are not JavaScript.
	Programs []string
	// NodeOptions has, by command file, what its #! line gives Node.
	NodeOptions map[string][]string
	Shrinkwrap  bool
	// last gives, for each file, the entry that wins. Real tarballs repeat names.
	last map[string]int
}

func hostile(format string, args ...any) error {
	return fault.New(fault.Integrity, format, args...).WithHint("choose another release, and tell the registry's operator")
}

// eachFile visits the regular files, named without the tarball's top folder.
func eachFile(tarball io.Reader, visit func(entry int, name string, header *tar.Header, body io.Reader) error) error {
	unzipped, err := gzip.NewReader(tarball)
	if err != nil {
		return hostile("its tarball is not gzip: %w", err)
	}
	archive := tar.NewReader(io.LimitReader(unzipped, 2*maxUnpacked)) // headers take room too
	for entry, total := 0, int64(0); ; entry++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return hostile("its tarball is malformed: %w", err)
		}
		if total += min(header.Size, maxUnpacked+1); total > maxUnpacked || entry >= maxEntries || len(header.Name) > maxPath {
			return fault.New(fault.TooLarge, "its tarball is over %d MiB unpacked, %d entries or %d bytes in a name", maxUnpacked>>20, maxEntries, maxPath)
		}
		name, err := fileName(header)
		if err == nil && name != "" {
			err = visit(entry, name, header, archive)
		}
		if err != nil {
			return err
		}
	}
}

// fileName is empty for an entry that is harmless and not installed. npm installs no links.
func fileName(header *tar.Header) (string, error) {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return "", nil
	}
	if path.IsAbs(header.Name) || slices.Contains(strings.Split(header.Name, "/"), "..") {
		return "", hostile("its tarball has %.200q, which leaves the package", header.Name)
	}
	if strings.Contains("/"+header.Name, "/.wh.") {
		return "", hostile("its tarball has %.200q, which in a layer would delete files", header.Name)
	}
	_, name, _ := strings.Cut(header.Name, "/")
	name = path.Clean("/" + name)[1:]
	switch header.Typeflag {
	case tar.TypeReg:
		return name, nil
	case tar.TypeDir:
		return "", nil
	case tar.TypeSymlink, tar.TypeLink:
		if path.IsAbs(header.Linkname) || strings.HasPrefix(path.Join(path.Dir(name), header.Linkname)+"/", "../") {
			return "", hostile("its tarball has %.200q, a link out of the package", header.Name)
		}
		return "", nil
	}
	return "", hostile("its tarball has %.200q, which is not a file, folder or link", header.Name)
}

// Read checks every entry of a tarball.
func Read(tarball io.Reader) (*Contents, error) {
	c := &Contents{last: map[string]int{}, NodeOptions: map[string][]string{}}
	var text []byte
	isProgram, options := map[string]bool{}, map[string][]string{}
	err := eachFile(tarball, func(entry int, name string, header *tar.Header, body io.Reader) error {
		c.last[name] = entry
		limit := int64(256) // as much of a #! line as Linux reads
		if name == "package.json" {
			if limit = maxManifest; header.Size > limit {
				return fault.New(fault.TooLarge, "its package.json is over %d MiB", maxManifest>>20)
			}
		}
		start, err := io.ReadAll(io.LimitReader(body, limit))
		if err != nil {
			return hostile("its tarball is malformed: %w", err)
		}
		if name == "package.json" {
			text = start
		}
		line, _, _ := strings.Cut(string(start), "\n")
		isProgram[name] = strings.HasPrefix(line, "\x7fELF") || strings.HasPrefix(line, "#!") && !strings.Contains(line, "node")
		options[name] = nodeOptions(line)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if text == nil {
		return nil, hostile("its tarball has no package.json")
	}
	if c.Manifest, err = manifest.Parse(text); err != nil {
		return nil, err
	}
	if err := c.reconcile(); err != nil {
		return nil, err
	}
	for _, file := range slices.Sorted(maps.Values(c.Manifest.Commands)) {
		if isProgram[file] {
			c.Programs = append(c.Programs, file)
		}
		c.NodeOptions[file] = options[file]
	}
	return c, nil
}

func nodeOptions(firstLine string) []string {
	command, isScript := strings.CutPrefix(firstLine, "#!")
	words := strings.Fields(command)
	if i := slices.IndexFunc(words, func(word string) bool { return path.Base(word) == "node" }); isScript && i >= 0 {
		return words[i+1:]
	}
	return nil
}

func (c *Contents) has(name string) bool {
	_, found := c.last[name]
	return found
}

// reconcile corrects the manifest by the files, and the files by the manifest.
func (c *Contents) reconcile() error {
	m := c.Manifest
	listsCommands, bundles := len(m.Commands) > 0, len(m.Bundled) > 0
	names := slices.Sorted(maps.Keys(c.last))
	for _, name := range names {
		nested, isNested := strings.CutPrefix(name+"/", "node_modules/")
		switch bundled, isManifest := strings.CutSuffix(nested, "/package.json/"); {
		case isNested && (!bundles || nested == ""): // it would stand in for pinned dependencies
			delete(c.last, name)
		case isNested && isManifest && manifest.IsName(bundled):
			m.Bundled = append(m.Bundled, bundled)
		case !listsCommands && path.Dir(name) == m.CommandFolder && !strings.HasPrefix(path.Base(name), "."):
			m.Commands[path.Base(name)] = name
		}
		if i, _ := slices.BinarySearch(names, name+"/"); c.has(name) && i < len(names) && strings.HasPrefix(names[i], name+"/") {
			return hostile("its tarball has %.200q as both a file and a folder", name)
		}
	}
	slices.Sort(m.Bundled)
	m.Bundled = slices.Compact(m.Bundled)
	maps.DeleteFunc(m.Commands, func(_, file string) bool { return !c.has(file) })
	if c.has("binding.gyp") && !slices.Contains(m.InstallScripts, "install") && !slices.Contains(m.InstallScripts, "preinstall") {
		m.InstallScripts = append(m.InstallScripts, "node-gyp")
	}
	c.Shrinkwrap = c.has("npm-shrinkwrap.json")
	return nil
}
