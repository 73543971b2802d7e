package manifest

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

// Manifest is one release of a package.
type Manifest struct {
	Name, Version string
	// Dependencies are in the order of their names.
	Dependencies []Dependency
	// Bundled names the packages that come inside the tarball.
	Bundled       []string
	OS, CPU, Libc []string
	// Engine is the range of Node versions that it supports.
	Engine string
	// Commands maps each "bin" name to a file of the package.
	Commands map[string]string
	// CommandFolder holds the commands of a package that lists none.
	CommandFolder string
	// InstallScripts names the scripts that npm would run.
	InstallScripts []string

	// Only a registry gives these.
	Deprecated         string
	Tarball, Integrity string
	SHA1               string
	Attested           bool
}

// Dependency is a package that another one loads as Name.
type Dependency struct {
	Name, Spec     string
	Peer, Optional bool
}

func (m *Manifest) String() string { return m.Name + "@" + m.Version }

// Dependency finds what m asks of a name.
func (m *Manifest) Dependency(name string) (Dependency, bool) {
	i, found := slices.BinarySearchFunc(m.Dependencies, name, func(d Dependency, name string) int { return strings.Compare(d.Name, name) })
	if !found {
		return Dependency{}, false
	}
	return m.Dependencies[i], true
}

// fields is a JSON object. Old packages have every field in every type, and
// npm passes over one of the wrong type, so each is decoded by itself.
type fields map[string]json.RawMessage

func field[T any](f fields, name string) (value T) {
	_ = json.Unmarshal(f[name], &value)
	return value
}

func (f fields) list(name string) []string {
	if one := field[string](f, name); one != "" {
		return []string{one}
	}
	return field[[]string](f, name)
}

// Parse reads a package.json, or a registry's copy of one.
func Parse(text []byte) (*Manifest, error) {
	var f fields
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &f); err != nil {
		return nil, fault.New(fault.Integrity, "its package.json is malformed: %w", err)
	}
	dist := field[fields](f, "dist")
	m := &Manifest{
		Name: field[string](f, "name"), Version: field[string](f, "version"),
		OS: f.list("os"), CPU: f.list("cpu"), Libc: f.list("libc"),
		Engine:        field[string](field[fields](f, "engines"), "node"),
		CommandFolder: inside(field[string](field[fields](f, "directories"), "bin")),
		Attested:      dist["attestations"] != nil,
		Deprecated:    field[string](f, "deprecated"),
		Tarball:       field[string](dist, "tarball"), Integrity: field[string](dist, "integrity"), SHA1: field[string](dist, "shasum"),
	}
	m.Dependencies, m.Bundled, m.Commands = f.dependencies(), f.bundled(), f.commands(m.Name)
	scripts := field[map[string]string](f, "scripts")
	for _, event := range []string{"preinstall", "install", "postinstall"} {
		if scripts[event] != "" {
			m.InstallScripts = append(m.InstallScripts, event)
		}
	}
	return m, nil
}

// dependencies lets a later list override an earlier one, as npm does.
func (f fields) dependencies() []Dependency {
	all := map[string]Dependency{}
	meta := field[map[string]struct{ Optional bool }](f, "peerDependenciesMeta")
	for name, spec := range field[map[string]string](f, "peerDependencies") {
		all[name] = Dependency{Name: name, Spec: spec, Peer: true, Optional: meta[name].Optional}
	}
	for name, spec := range field[map[string]string](f, "dependencies") {
		all[name] = Dependency{Name: name, Spec: spec}
	}
	for name, spec := range field[map[string]string](f, "optionalDependencies") {
		all[name] = Dependency{Name: name, Spec: spec, Optional: true}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b Dependency) int { return strings.Compare(a.Name, b.Name) })
}

func (f fields) bundled() []string {
	for _, spelling := range []string{"bundleDependencies", "bundledDependencies"} {
		if field[bool](f, spelling) {
			return slices.Sorted(maps.Keys(field[fields](f, "dependencies")))
		}
		if names := f.list(spelling); len(names) > 0 {
			return names
		}
	}
	return nil
}

func (f fields) commands(packageName string) map[string]string {
	listed := field[map[string]string](f, "bin")
	if only := field[string](f, "bin"); only != "" {
		listed = map[string]string{packageName: only}
	}
	commands := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		if base, file := path.Base(inside(name)), inside(listed[name]); base != "." && file != "" {
			commands[base] = file
		}
	}
	return commands
}

// inside makes a path that cannot leave its package.
func inside(name string) string {
	return path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:]
}
