package pypi

import (
	"fmt"
	"maps"
	"slices"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/pep508"
	"github.com/capbroker/capbroker/workload"
)

func (j *job) describe(wheels []*examined, entry entry, compiled bytecode) (*binder.Binding, error) {
	var layers []workload.Layer
	for _, w := range slices.Backward(wheels) { // the artifact's files go over any others
		layers = append(layers, j.runtime.WheelLayer(w.digest))
	}
	layers = append(layers, compiled.layers...)
	build, target := j.runtime.Command, entry.script
	if entry.function != "" {
		build, target = j.runtime.Call, entry.function
	}
	run, support, err := build(j.host, layers, target)
	if err != nil {
		return nil, err
	}
	if target == "" {
		run.Entrypoint = nil // it is only being described
	}
	root := wheels[0]
	return &binder.Binding{
		ImmutableArtifact: fmt.Sprintf("pypi:%s@%s", root.pin(), root.digest),
		Authority:         authority.Unknown("Python code can do whatever its sandbox allows"),
		Evidence:          slices.Concat(j.evidence(wheels), j.runtime.Evidence),
		Materials:         slices.Concat(wheelMaterials(wheels), j.runtime.Materials, compiled.materials, support),
		Workload:          run,
		Metadata:          j.metadata(wheels),
	}, nil
}

func (w *examined) pin() string { return w.Identity.Name + "==" + w.Identity.Version }

func wheelMaterials(wheels []*examined) []workload.Material {
	materials := make([]workload.Material, len(wheels))
	for i, w := range wheels {
		materials[i] = workload.Material{Role: workload.Dependency, PURL: packageURL(w.Identity), Digest: w.digest}
	}
	materials[0].Role = workload.Artifact
	return materials
}

func (j *job) evidence(wheels []*examined) []string {
	lines := []string{fmt.Sprintf("wheel: %s, stored as %s", wheels[0].Filename, wheels[0].digest)}
	if j.req.NoDeps {
		lines = append(lines, "closure: left out on request")
	} else {
		lines = append(lines, fmt.Sprintf("closure: every requirement is met; wheels in all: %d", len(wheels)))
	}
	lines = append(lines, "hashes: each download matched the hash from its index or pin, where there was one")
	for _, w := range wheels {
		if w.remote {
			lines = append(lines, "not downloaded or verified, since nothing is to run: "+w.Filename)
		}
		for _, file := range w.startupCode {
			lines = append(lines, fmt.Sprintf("runs code whenever Python starts: %q in %s", file, w.pin()))
		}
	}
	return lines
}

// warnings are what the index said when it last listed each wheel.
func (j *job) warnings(wheels []*examined) []string {
	var lines []string
	for _, w := range wheels {
		for _, n := range j.memory.notes(j.memory.projectKey(w.Identity.Name)) {
			if n.Digest == w.digest && n.Yanked {
				lines = append(lines, w.Filename+" is yanked")
			}
			if n.Digest == w.digest && n.Status != "" {
				lines = append(lines, w.Identity.Name+" is "+n.Status)
			}
		}
	}
	return lines
}

// requirements lists those that apply to this interpreter and these extras.
func (j *job) requirements(w *examined) []string {
	var applying []string
	for _, text := range w.RequiresDist {
		requirement, err := pep508.Parse(text)
		holds := func(extra string) bool { return requirement.Marker.Holds(j.runtime.Markers, extra) }
		if err == nil && (holds("") || slices.ContainsFunc(j.loc.Extras, holds)) {
			applying = append(applying, requirement.String())
		}
	}
	return applying
}

func (j *job) metadata(wheels []*examined) map[string]any {
	root := wheels[0]
	var closure, startupCode []string
	for i, w := range wheels {
		if i > 0 {
			closure = append(closure, w.pin())
		}
		for _, file := range w.startupCode {
			startupCode = append(startupCode, w.pin()+": "+file)
		}
	}
	metadata := map[string]any{
		"name": root.Metadata.Name, "version": root.Identity.Version, "summary": root.Summary, "file": root.Filename,
		"license": root.License, "requiresPython": root.RequiresPython, "requires": j.requirements(root),
		"extras": root.ProvidesExtra, "closure": closure, "scripts": root.scriptNames(),
		"runtime": "CPython " + j.runtime.Version, "runsCodeAtStartup": startupCode, "warnings": j.warnings(wheels),
	}
	maps.DeleteFunc(metadata, func(_ string, value any) bool {
		list, isList := value.([]string)
		return value == "" || isList && len(list) == 0
	})
	return metadata
}
