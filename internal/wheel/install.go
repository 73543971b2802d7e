package wheel

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/fault"
)

// installedAt is the time of every installed file. It is not 1970, which a
// guest could not put in a zip.
const installedAt = 946684800 // 2000-01-01

// Install puts a wheel into the empty folder root, as pip would for a virtual
// environment at the guest's path prefix whose version is python, as "3.13".
// The same wheel always gives the same tree, and that holds no links.
// Ownership and syncing are the caller's.
func Install(archive *os.File, root string, prefix, python string) error {
	if !path.IsAbs(prefix) || path.Clean(prefix) != prefix || python == "" || strings.Trim(python, "0123456789.t") != "" {
		return fault.New(fault.InvalidBinding, "a wheel cannot be installed at %q for Python %q", prefix, python)
	}
	w, err := Open(archive)
	if err != nil {
		return err
	}
	in := installer{dir: filepath.Join(root, prefix), interpreter: path.Join(prefix, "bin/python")}
	files, err := w.plan(in.interpreter, python)
	if err != nil {
		return err
	}
	folders, err := files.folders()
	if err != nil {
		return err
	}
	for i, folder := range folders {
		folders[i] = path.Join(prefix, folder)
	}
	for folder := prefix; folder != "/"; folder = path.Dir(folder) {
		folders = slices.Insert(folders, 0, folder)
	}
	for _, folder := range folders {
		if err := os.Mkdir(filepath.Join(root, folder), 0o755); err != nil {
			return err
		}
	}
	if err := in.writeAll(files); err != nil {
		return err
	}
	for _, folder := range folders {
		if err := settle(filepath.Join(root, folder), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// settle takes the umask and the clock out of a file.
func settle(name string, mode fs.FileMode) error {
	at := time.Unix(installedAt, 0)
	return errors.Join(os.Chmod(name, mode), os.Chtimes(name, at, at))
}

type installer struct{ dir, interpreter string }

// writeAll starts with the largest files, so that the workers end together.
func (in installer) writeAll(files plan) error {
	size := func(name string) uint64 {
		if source := files[name].source; source != nil {
			return source.UncompressedSize64
		}
		return 0
	}
	names := slices.SortedFunc(maps.Keys(files), func(a, b string) int { return cmp.Compare(size(b), size(a)) })
	var taken atomic.Int64
	var workers errgroup.Group
	for range min(runtime.GOMAXPROCS(0), 8, len(names)) {
		workers.Go(func() error {
			buffer := bufio.NewWriterSize(nil, 256<<10)
			for i := taken.Add(1); i <= int64(len(names)); i = taken.Add(1) {
				if err := in.write(names[i-1], files[names[i-1]], buffer); err != nil {
					taken.Store(int64(len(names)))
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

func (in installer) write(name string, out output, buffer *bufio.Writer) error {
	content, executable := io.Reader(strings.NewReader(out.text)), out.script
	if out.source != nil {
		inflated, err := out.source.Open()
		if err != nil {
			return malformed(err)
		}
		defer inflated.Close()
		content = entryReader{inflated}
		if out.script {
			content = in.withInterpreter(content)
		}
		executable = executable || out.source.Mode().IsRegular() && out.source.Mode()&0o111 != 0
	}
	mode := fs.FileMode(0o644)
	if executable {
		mode = 0o755
	}
	name = filepath.Join(in.dir, name)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	buffer.Reset(struct{ io.Writer }{file}) // File.ReadFrom would go round the buffer
	_, err = buffer.ReadFrom(content)
	return cmp.Or(err, buffer.Flush(), file.Close(), settle(name, mode))
}

// withInterpreter replaces a script's "#!python" line.
func (in installer) withInterpreter(script io.Reader) io.Reader {
	const placeholder = "#!python"
	r := bufio.NewReader(script)
	start, err := r.Peek(len(placeholder))
	if err != nil || string(start) != placeholder {
		return r
	}
	_, _ = r.ReadSlice('\n') // a damaged entry fails again on the next read
	return io.MultiReader(strings.NewReader("#!"+in.interpreter+"\n"), r)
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
