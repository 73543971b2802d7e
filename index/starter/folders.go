package starter

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"
)

//go:embed abilities python/*.py
var embedded embed.FS

// FS has a folder for each ability, named by its id. A folder holds the manifest
// and only the modules that it runs, so a change to one adapter leaves the digests
// of other abilities as they were.
var FS fs.FS = folders{}

type folders struct{}

func (folders) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	id, base := path.Split(name)
	if module, ok := strings.CutSuffix(base, ".py"); ok && slices.Contains(modules(id), module) {
		return embedded.Open(source(module))
	}
	file, err := embedded.Open(path.Join("abilities", name))
	if dir, ok := file.(fs.ReadDirFile); ok && strings.Contains(name, "/") {
		return &folder{ReadDirFile: dir, id: name}, nil
	}
	return file, err
}

func source(module string) string { return "python/" + module + ".py" }

// modules lists the module that a manifest names, and those of ours that it imports.
func modules(id string) []string {
	manifest, _ := embedded.ReadFile(path.Join("abilities", id, "capability.yaml"))
	_, run, ok := strings.Cut(string(manifest), "\nrun: {module: ")
	if !ok {
		return nil
	}
	first, _, _ := strings.Cut(run, ",")
	found := []string{first}
	for i := 0; i < len(found); i++ {
		code, _ := embedded.ReadFile(source(found[i]))
		for line := range strings.Lines(string(code)) {
			if !strings.HasPrefix(line, "import ") && !strings.HasPrefix(line, "from ") {
				continue
			}
			module := strings.Fields(line)[1]
			if _, err := fs.Stat(embedded, source(module)); err == nil && !slices.Contains(found, module) {
				found = append(found, module)
			}
		}
	}
	return found
}

// folder lists an ability's modules after its manifest.
type folder struct {
	fs.ReadDirFile
	id     string
	listed int
}

func (f *folder) ReadDir(count int) ([]fs.DirEntry, error) {
	entries, err := f.ReadDirFile.ReadDir(count)
	for _, module := range modules(f.id)[f.listed:] {
		if count > 0 && len(entries) == count {
			break
		}
		info, statErr := fs.Stat(embedded, source(module))
		if statErr != nil {
			return entries, statErr
		}
		entries, err = append(entries, fs.FileInfoToDirEntry(info)), nil
		f.listed++
	}
	return entries, err
}
