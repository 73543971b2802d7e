package wheel

import (
	"archive/zip"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

// Wheel is an open wheel. It reads from its archive, which must stay open.
type Wheel struct {
	Metadata
	// Scripts are the commands that it installs, by name.
	Scripts []Script

	distInfo string
	entries  []entry
}

// scheme is a place that a wheel installs into, named as under its .data folder.
type scheme string

const (
	site    scheme = "purelib"
	scripts scheme = "scripts"
	headers scheme = "headers"
	data    scheme = "data"
)

// entry is a file of the archive, and its path inside its scheme.
type entry struct {
	file   *zip.File
	scheme scheme
	path   string
}

// Open reads a wheel's list of files, metadata and scripts.
func Open(archive *os.File) (*Wheel, error) {
	info, err := archive.Stat()
	if err != nil {
		return nil, err
	}
	return Read(archive, info.Size())
}

// Read is Open for a wheel that is not a file. It reads the zip directory and a
// few small entries.
func Read(archive io.ReaderAt, size int64) (*Wheel, error) {
	w, err := openMetadata(archive, size)
	if err != nil {
		return nil, err
	}
	format, err := w.readInfo("WHEEL")
	if err != nil {
		return nil, err
	}
	fields, err := parseFields(string(format))
	if err != nil {
		return nil, err
	}
	if version := fields.first("wheel-version"); !strings.HasPrefix(version+".", "1.") {
		return nil, fault.New(fault.Unsupported, "%s has Wheel-Version %q, and only 1.x can be installed", w.Name, version)
	}
	return w, w.findScripts()
}

func openMetadata(r io.ReaderAt, size int64) (*Wheel, error) {
	archive, err := openArchive(r, size)
	if err != nil {
		return nil, err
	}
	w := &Wheel{}
	seen := make(map[string]bool, len(archive.File))
	for _, file := range archive.File {
		if err := w.add(file, seen); err != nil {
			return nil, err
		}
	}
	if w.distInfo == "" {
		return nil, fault.New(fault.Integrity, "the wheel has no .dist-info/METADATA")
	}
	text, err := w.readInfo("METADATA")
	if err != nil {
		return nil, err
	}
	w.Metadata, err = ParseMetadata(text)
	return w, err
}

func (w *Wheel) add(file *zip.File, seen map[string]bool) error {
	name := path.Clean(file.Name)
	switch {
	case path.IsAbs(name), strings.Contains("/"+file.Name+"/", "/../"), strings.Contains(name, "\x00"):
		return fault.New(fault.Integrity, "the wheel's entry %q leads out of its folder", file.Name)
	case strings.HasSuffix(file.Name, "/"), name == ".":
		return nil
	case seen[name]:
		return fault.New(fault.Integrity, "the wheel holds %q twice", name)
	case strings.Count(name, "/") > maxDepth:
		return fault.New(fault.TooLarge, "the wheel has folders more than %d deep", maxDepth)
	}
	seen[name] = true

	placed := entry{file, site, name}
	switch top, rest, _ := strings.Cut(name, "/"); {
	case strings.HasSuffix(top, ".dist-info") && rest == "METADATA":
		if w.distInfo != "" {
			return fault.New(fault.Integrity, "the wheel has both %q and %q", w.distInfo, top)
		}
		w.distInfo = top
	case strings.HasSuffix(top, ".data") && rest != "":
		key, inside, _ := strings.Cut(rest, "/")
		placed = entry{file, scheme(strings.Replace(key, "platlib", "purelib", 1)), inside}
		if inside == "" || !slices.Contains([]scheme{site, scripts, headers, data}, placed.scheme) {
			return fault.New(fault.Integrity, "the wheel's entry %q is in no known install scheme", name)
		}
	}
	w.entries = append(w.entries, placed)
	return nil
}

// readInfo reads a file of the .dist-info folder. A missing one is empty.
func (w *Wheel) readInfo(name string) ([]byte, error) {
	name = w.distInfo + "/" + name
	for _, e := range w.entries {
		if e.file.Name == name || e.file.Name == "./"+name {
			return readAll(e.file)
		}
	}
	return nil, nil
}

// Site gives the files as they land in site-packages.
func (w *Wheel) Site() fs.FS {
	var files []*zip.File
	seen := map[string]bool{}
	for _, e := range slices.Backward(w.entries) { // as in Install, the last one stays
		if e.scheme == site && !seen[e.path] {
			seen[e.path] = true
			moved := *e.file
			moved.Name = e.path
			moved.SetMode(0o644)
			files = append(files, &moved)
		}
	}
	return &zip.Reader{File: files}
}

// StartupCode lists the files that Python runs whenever it starts, imported or
// not: a .pth file with an import line, a .start file (PEP 829), and sitecustomize.
func (w *Wheel) StartupCode() ([]string, error) {
	var found []string
	for _, e := range w.entries {
		name := e.path
		if e.scheme != site {
			var reachesSite bool
			if _, name, reachesSite = strings.Cut(name, "/site-packages/"); !reachesSite {
				continue
			}
		}
		module, _, _ := strings.Cut(strings.Replace(name, "/__init__.", ".", 1), ".")
		switch {
		case path.Ext(name) == ".pth" && path.Dir(name) == ".":
			text, err := readAll(e.file)
			if err != nil {
				return nil, err
			}
			if hasImportLine(string(text)) {
				found = append(found, name)
			}
		case path.Ext(name) == ".start" && path.Dir(name) == ".", module == "sitecustomize", module == "usercustomize":
			found = append(found, name)
		}
	}
	return found, nil
}

func hasImportLine(pth string) bool {
	const lineBreaks = "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029" // those of str.splitlines
	isBreak := func(r rune) bool { return strings.ContainsRune(lineBreaks, r) }
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(pth, "\uFEFF"), isBreak) {
		if strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "import\t") {
			return true
		}
	}
	return false
}
