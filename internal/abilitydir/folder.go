package abilitydir

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/capbroker/capbroker/fault"
)

// GuestPath is where a guest finds the folder.
const GuestPath = "/ability"

const (
	mostManifestBytes = 1 << 20
	mostBytes         = 64 << 20
	mostEntries       = 10_000
)

// Folder is where an ability's files are: Path within Embedded or, without that, on the host.
type Folder struct {
	Embedded fs.FS
	Path     string
}

// with lends out files from which no symlink leads outside.
func (f Folder) with(use func(fs.FS) error) error {
	var files fs.FS
	var err error
	if f.Embedded != nil {
		files, err = fs.Sub(f.Embedded, f.Path)
	} else if root, openErr := os.OpenRoot(f.Path + "/."); openErr == nil { // the dot refuses a pipe without opening it
		defer root.Close()
		files = root.FS()
	} else {
		err = openErr
	}
	if err == nil {
		err = use(files)
	}
	if err == nil {
		return nil
	}
	code := fault.Usage
	if errors.Is(err, fs.ErrNotExist) {
		code = fault.NotFound
	} else if fault.Is(err, fault.TooLarge) {
		code = fault.TooLarge
	}
	return fault.New(code, "%s: %w", f.Path, err).WithHint("correct the ability's folder; `cap index --help` shows a %s", ManifestName)
}

func (f Folder) defaultType() string {
	if parent := filepath.Dir(f.Path); filepath.Base(filepath.Dir(parent)) == "capabilities" {
		return filepath.Base(parent)
	}
	return ""
}

// ClaimedID is the id that a malformed folder was meant to have, or empty if it names none.
func (f Folder) ClaimedID() (id string) {
	_ = f.with(func(files fs.FS) error { // Manifest reports what is wrong
		saved, _, err := readFile(files, ManifestName, mostManifestBytes, mostManifestBytes)
		id = claimedID(saved, f.defaultType())
		return err
	})
	return id
}

// Manifest reads the capability.yaml.
func (f Folder) Manifest() (m *Manifest, err error) {
	err = f.with(func(files fs.FS) error {
		saved, _, err := readFile(files, ManifestName, mostManifestBytes, mostManifestBytes)
		if err != nil {
			return err
		}
		if m, err = Parse(saved, f.defaultType()); err != nil {
			return fmt.Errorf("%s: %w", ManifestName, err)
		}
		return nil
	})
	return m, err
}

// Layer is the files as a tar archive that depends only on their names, their bytes
// and whether they are executable. Hidden files and Python's caches are left out.
func (f Folder) Layer() ([]byte, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	entries, room := 0, int64(mostBytes)
	err := f.with(func(files fs.FS) error {
		err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || name == "." {
				return err
			}
			if entries++; entries > mostEntries {
				return fault.New(fault.TooLarge, "it holds over %d files and folders", mostEntries)
			}
			left := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__pycache__"
			if left && entry.IsDir() {
				return fs.SkipDir
			} else if left || entry.IsDir() {
				return nil
			}
			data, mode, err := readFile(files, name, room, mostBytes)
			if err != nil {
				return err
			}
			room -= int64(len(data))
			return add(archive, name, data, mode)
		})
		return errors.Join(err, archive.Close())
	})
	return layer.Bytes(), err
}

func add(archive *tar.Writer, name string, data []byte, mode fs.FileMode) error {
	header := &tar.Header{Name: path.Join(GuestPath[1:], name), Mode: 0o644, Size: int64(len(data)), ModTime: time.Unix(0, 0)}
	if mode&0o100 != 0 {
		header.Mode = 0o755
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := archive.Write(data)
	return err
}

func readFile(files fs.FS, name string, room, limit int64) ([]byte, fs.FileMode, error) {
	info, err := fs.Stat(files, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	case errors.Is(err, fs.ErrPermission):
		return nil, 0, err
	case err != nil || !info.Mode().IsRegular():
		return nil, 0, fmt.Errorf("%s is neither a file nor a relative link to a file in the folder", name)
	case info.Size() > room:
		return nil, 0, fault.New(fault.TooLarge, "%s passes the limit of %d MiB", name, limit>>20)
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, info.Mode(), err
}
