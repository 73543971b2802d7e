package pypi

import (
	"encoding/json"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/simple"
	"github.com/capbroker/capbroker/internal/wheel"
)

// memory notes which stored content is which wheel, so that it can be found
// with no index. A note that is lost costs only a request, so errors are dropped.
type memory struct {
	content binder.Content
	// indexes keeps one index's projects from standing in for another's.
	indexes string
}

type note struct {
	Filename string        `json:"filename"`
	Digest   digest.Digest `json:"digest"`
	Yanked   bool          `json:"yanked,omitempty"`
	Status   string        `json:"status,omitempty"`
}

func (m memory) projectKey(project string) string { return "pypi/project/" + m.indexes + "/" + project }
func digestKey(d digest.Digest) string            { return "pypi/wheel/" + d.String() }

func (m memory) notes(key string) []note {
	var notes []note
	if text, found := m.content.Recall(key); found && json.Unmarshal(text, &notes) != nil {
		return nil
	}
	return slices.DeleteFunc(notes, func(n note) bool { return !m.content.Has(n.Digest) })
}

// recall lists the stored wheels under a key.
func (m memory) recall(key string) []simple.File {
	var files []simple.File
	for _, n := range m.notes(key) {
		if identity, err := wheel.ParseFilename(n.Filename); err == nil {
			files = append(files, simple.File{Identity: identity, Digest: n.Digest, Yanked: n.Yanked})
		}
	}
	return files
}

func (m memory) remember(key string, latest note) {
	notes := m.notes(key)
	if slices.Contains(notes, latest) {
		return
	}
	notes = slices.DeleteFunc(notes, func(n note) bool { return n.Filename == latest.Filename })
	if text, err := json.Marshal(append(notes, latest)); err == nil {
		_ = m.content.Remember(key, text)
	}
}
