package index

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/abilitydir"
	"github.com/capbroker/capbroker/internal/filestamp"
)

// Embedded is the built-in source. In each of its file systems, an ability is
// either the contract ID.json or the folder ID, whose locator is "starter:ID".
type Embedded []fs.FS

// Origin is BuiltIn.
func (Embedded) Origin() Origin { return Origin{Kind: BuiltIn} }

// Problems are none.
func (Embedded) Problems() []error { return nil }

// walk visits the file that defines each ability.
func (e Embedded) walk(visit func(files fs.FS, id, name string)) {
	for _, files := range e {
		_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if id, ok := strings.CutSuffix(name, ".json"); ok && validID(id) {
				visit(files, id, name)
			} else if manifest := path.Join(name, abilitydir.ManifestName); entry.IsDir() && exists(files, manifest) {
				visit(files, name, manifest)
				return fs.SkipDir
			}
			return nil
		})
	}
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return err == nil
}

// Stamp is the digest of the contracts and manifests.
func (e Embedded) Stamp() string {
	digester := digest.SHA256.Digester()
	e.walk(func(files fs.FS, _, name string) {
		data, _ := fs.ReadFile(files, name)
		digester.Hash().Write(data)
	})
	// A contract's digest also covers its code, which changes only with the program.
	program, _ := os.Executable()
	return digester.Digest().String() + filestamp.Of(program)
}

// IDs come from the files' names.
func (e Embedded) IDs() (ids []string, _ error) {
	e.walk(func(_ fs.FS, id, _ string) { ids = append(ids, id) })
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// Lookup reads one ability.
func (e Embedded) Lookup(id string) ([]Entry, error) {
	if !validID(id) {
		return nil, nil
	}
	for _, files := range e {
		var c *Contract
		saved, err := fs.ReadFile(files, id+".json")
		switch {
		case err == nil:
			if c, err = Parse(saved); err == nil {
				err = c.checkFields()
			}
		case exists(files, path.Join(id, abilitydir.ManifestName)):
			c, err = ofFolder(abilitydir.Folder{Embedded: files, Path: id})
		default:
			continue
		}
		if err == nil && c.ID != id {
			err = errors.New("it has the id " + c.ID)
		}
		if err != nil {
			return nil, fmt.Errorf("the built-in %s: %w", id, err)
		}
		return []Entry{{Contract: c, Source: e.Origin()}}, nil
	}
	return nil, nil
}

// All reads every ability.
func (e Embedded) All() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		ids, _ := e.IDs()
		for _, id := range ids {
			entries, err := e.Lookup(id)
			if err != nil {
				yield(Entry{}, err)
			}
			if err != nil || len(entries) > 0 && !yield(entries[0], nil) {
				return
			}
		}
	}
}
