package wheel

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

// InstalledAt is the Unix time of every installed file. It is not 1970, which a
// guest could not put in a zip.
const InstalledAt = 946684800 // 2000-01-01

// Installed is a file or folder that a wheel gives an environment.
type Installed struct {
	// Path is clean, and relative to the guest's root.
	Path string
	Mode fs.FileMode
	// Size is close to a file's: a script's first line may change.
	Size int64

	output
	interpreter string
}

// Install lists what pip would put in a virtual environment at the guest's path
// prefix whose version is python, as "3.13". The same wheel always gives the same
// list, which holds no links, and has each folder ahead of what is in it.
func Install(archive *os.File, prefix, python string) ([]Installed, error) {
	if !path.IsAbs(prefix) || path.Clean(prefix) != prefix || python == "" || strings.Trim(python, "0123456789.t") != "" {
		return nil, fault.New(fault.InvalidBinding, "a wheel cannot be installed at %q for Python %q", prefix, python)
	}
	w, err := Open(archive)
	if err != nil {
		return nil, err
	}
	interpreter := path.Join(prefix, "bin/python")
	files, err := w.plan(interpreter, python)
	if err != nil {
		return nil, err
	}
	folders, err := files.folders()
	if err != nil {
		return nil, err
	}
	const folderMode = fs.ModeDir | 0o755
	all := make([]Installed, 0, strings.Count(prefix, "/")+len(folders)+len(files))
	for folder := prefix; folder != "/"; folder = path.Dir(folder) {
		all = append(all, Installed{Path: folder[1:], Mode: folderMode})
	}
	slices.Reverse(all)
	for _, folder := range folders {
		all = append(all, Installed{Path: path.Join(prefix[1:], folder), Mode: folderMode})
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		out := files[name]
		all = append(all, Installed{path.Join(prefix[1:], name), out.mode(), out.size(), out, interpreter})
	}
	return all, nil
}

func (o output) mode() fs.FileMode {
	if o.script || o.source != nil && o.source.Mode().IsRegular() && o.source.Mode()&0o111 != 0 {
		return 0o755
	}
	return 0o644
}

func (o output) size() int64 {
	if o.source != nil {
		return int64(o.source.UncompressedSize64)
	}
	return int64(len(o.text))
}

// Open gives a file's content, while the archive is open. Several may be read at once.
func (f Installed) Open() (io.ReadCloser, error) {
	if f.source == nil {
		return io.NopCloser(strings.NewReader(f.text)), nil
	}
	inflated, err := f.source.Open()
	if err != nil {
		return nil, malformed(err)
	}
	content := io.Reader(entryReader{inflated})
	if f.script {
		content = withInterpreter(content, f.interpreter)
	}
	return struct {
		io.Reader
		io.Closer
	}{content, inflated}, nil
}

// withInterpreter replaces a script's "#!python" line.
func withInterpreter(script io.Reader, interpreter string) io.Reader {
	const placeholder = "#!python"
	r := bufio.NewReader(script)
	start, err := r.Peek(len(placeholder))
	if err != nil || string(start) != placeholder {
		return r
	}
	_, _ = r.ReadSlice('\n') // a damaged entry fails again on the next read
	return io.MultiReader(strings.NewReader("#!"+interpreter+"\n"), r)
}

// entryReader tells a damaged archive apart from a full disk.
type entryReader struct{ io.Reader }

func (r entryReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = malformed(err)
	}
	return n, err
}
