package workflow

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/internal/capture"
)

const extension = ".md"

// Source is a folder of workflows.
type Source struct {
	// Kind is "project" or "user".
	Kind   index.Kind `json:"kind"`
	Folder string     `json:"folder"`
}

// sources are in the order in which they are asked.
func (e *Engine) sources() []Source {
	const folder = "workflows"
	user, _ := os.UserHomeDir()
	project := filepath.Dir(index.Options{Project: ".", UserHome: user}.ProjectIndex())
	all := []Source{{index.Project, filepath.Join(project, folder)}}
	if user != "" {
		all = append(all, Source{index.User, filepath.Join(user, filepath.Base(project), folder)})
	}
	return slices.CompactFunc(append(all, Source{index.User, filepath.Join(e.parts.Home, folder)}), func(a, b Source) bool { return a.Folder == b.Folder })
}

func nameOf(path string) string {
	if name := filepath.Base(path); strings.EqualFold(filepath.Ext(name), extension) {
		return name[:len(name)-len(extension)]
	}
	return filepath.Base(path)
}

// file is a workflow in a source.
type file struct {
	source Source
	path   string
}

func (e *Engine) files() (all []file) {
	for _, source := range e.sources() {
		entries, _ := os.ReadDir(source.Folder)
		for _, entry := range entries {
			if path := filepath.Join(source.Folder, entry.Name()); nameOf(path) != entry.Name() && entry.Name()[0] != '.' && capture.IsFile(path) {
				all = append(all, file{source, path})
			}
		}
	}
	return all
}

// find takes a bare name from the sources first, so that notes called release.md do
// not stand in for the workflow called release.
func (e *Engine) find(workflow string) (string, error) {
	var candidates, names []string
	if nameOf(workflow) != workflow {
		candidates = append(candidates, workflow)
	}
	for _, f := range e.files() {
		if names = append(names, nameOf(f.path)); !strings.Contains(workflow, "/") && nameOf(f.path) == nameOf(workflow) {
			candidates = append(candidates, f.path)
		}
	}
	for _, path := range append(candidates, workflow+extension, workflow) {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path, nil
		}
	}
	return "", suggest(fault.New(fault.NotFound, "there is no workflow %.200q", workflow).
		WithHint("give a file's path, or a name from `cap capability list`"), nameOf(workflow), names)
}

func read(path string) (*Workflow, problems, error) {
	saved, err := readAtMost(path, mostFileBytes)
	if err != nil {
		return nil, nil, err
	}
	w, found := parse(nameOf(path), saved)
	return w, found, nil
}

func readAtMost(path string, most int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.New(fault.NotFound, "%w", err)
	}
	defer file.Close()
	saved, err := io.ReadAll(io.LimitReader(file, int64(most)+1))
	if err != nil {
		return nil, invalid("%w", err)
	}
	if len(saved) > most {
		return nil, fault.New(fault.TooLarge, "%s is over %d MiB", path, most>>20).WithHint("keep data in files of its own, and read them in a step")
	}
	return saved, nil
}

// Entry is a workflow that can be run by name.
type Entry struct {
	Name        string        `json:"name"`
	Description string        `json:"description"`
	Source      index.Kind    `json:"source"`
	Path        string        `json:"path"`
	Digest      digest.Digest `json:"digest,omitempty"`
	Inputs      []Input       `json:"inputs"`
	// Problems counts those of its text. Validate also looks its providers up.
	Problems int `json:"problems"`
}

// List gives each name once, from the first source that has it.
func (e *Engine) List() []Entry {
	entries, seen := []Entry{}, map[string]bool{}
	for _, f := range e.files() {
		entry := Entry{Name: nameOf(f.path), Source: f.source.Kind, Path: f.path, Inputs: []Input{}, Problems: 1}
		if seen[entry.Name] {
			continue
		}
		if w, found, err := read(f.path); err == nil {
			_, found = check(w, e.parts.Registry.Schemes(), found)
			entry.Description, entry.Digest, entry.Inputs, entry.Problems = w.Description, w.Digest, w.Inputs, len(found)
		}
		entries, seen[entry.Name] = append(entries, entry), true
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}
