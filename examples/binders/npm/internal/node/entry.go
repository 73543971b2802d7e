package node

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/tarball"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

// Project is the guest's folder that holds node_modules, as a layer names it.
const Project = "opt/npm"

const commandPrefix = "bin:"

// Entry is how a symbol is started.
type Entry struct {
	convention workload.Convention
	symbol     string
	argv       []string
}

// Commands lists the symbols of a package's commands.
func Commands(artifact *tarball.Contents) []string {
	symbols := []string{}
	for _, name := range slices.Sorted(maps.Keys(artifact.Manifest.Commands)) {
		symbols = append(symbols, commandPrefix+name)
	}
	return symbols
}

// Select reads a symbol: "bin:NAME", "EXPORT", "./SUBPATH" or "./SUBPATH#EXPORT".
// Only running a module tells what it exports, so the shim checks that part.
func Select(artifact *tarball.Contents, symbol string) (Entry, error) {
	m := artifact.Manifest
	if symbol == "" {
		symbol = usualSymbol(artifact)
	}
	if name, isCommand := strings.CutPrefix(symbol, commandPrefix); isCommand {
		file, exists := m.Commands[name]
		if !exists {
			return Entry{}, fault.New(fault.NoSuchSymbol, "%s has no command %q", m, name).WithHint("its commands are %q", Commands(artifact))
		}
		argv := []string{path.Join("/", Project, "node_modules", m.Name, file)}
		if !slices.Contains(artifact.Programs, file) {
			argv = slices.Concat([]string{"node"}, artifact.NodeOptions[file], argv)
		}
		return Entry{convention: workload.Command, argv: argv}, nil
	}
	specifier, export := m.Name, symbol
	if subpath, has := strings.CutPrefix(symbol, "./"); has {
		subpath, export, _ = strings.Cut(subpath, "#")
		specifier += "/" + subpath
	}
	export = cmp.Or(export, "default")
	if path.Clean(specifier) != specifier || strings.ContainsAny(export, "/#") || strings.ContainsAny(specifier, `%\?`) {
		return Entry{}, fault.New(fault.NoSuchSymbol, "%q is not a symbol", symbol).
			WithHint("write EXPORT, ./SUBPATH, ./SUBPATH#EXPORT or bin:COMMAND")
	}
	argv := append([]string{"node", path.Join("/", Project, "shim/call.cjs"), specifier, export}, Commands(artifact)...)
	return Entry{convention: workload.Call, symbol: specifier + "#" + export, argv: argv}, nil
}

// usualSymbol is the command that npx would run, or else the default export.
func usualSymbol(artifact *tarball.Contents) string {
	m := artifact.Manifest
	if name := path.Base(m.Name); m.Commands[name] != "" {
		return commandPrefix + name
	}
	if files := slices.Compact(slices.Sorted(maps.Values(m.Commands))); len(files) == 1 {
		return Commands(artifact)[0]
	}
	return "default"
}

// Workload starts an entry on r, with layers over its image.
func (r *Runtime) Workload(entry Entry, layers []workload.Layer) workload.Workload {
	w := r.base
	w.Convention, w.Symbol, w.Entrypoint, w.Layers = entry.convention, entry.symbol, entry.argv, layers
	w.Env = slices.Clone(w.Env)
	for i, variable := range w.Env {
		if strings.HasPrefix(variable, "PATH=") { // last, so that no package's command stands in for node
			w.Env[i] += ":" + path.Join("/", Project, "node_modules/.bin")
		}
	}
	return w
}
