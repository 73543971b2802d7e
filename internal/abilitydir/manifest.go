package abilitydir

import (
	"fmt"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v3"

	"github.com/capbroker/capbroker/authority"
)

// ManifestName is the file that makes a folder an ability.
const ManifestName = "capability.yaml"

// Manifest is a capability.yaml:
//
//	name: markdown/to-html
//	version: 1.0.0
//	description: Render Markdown as HTML.
//	tags: [markdown, html]
//	inputs:
//	  - {name: markdown, type: string, required: true}
//	  - {name: flavor, type: string, default: html, schema: {enum: [html, xhtml]}}
//	outputs:
//	  - {name: html, type: string}
//	behavior: {deterministic: true, idempotent: true}
//	examples:
//	  - {input: {markdown: "# Hi"}, output: {html: "<h1>Hi</h1>"}}
//	run: {module: main, function: run, requires: ["markdown==3.7"]}
type Manifest struct {
	// Name is the ability's id. One without a slash has the id TYPE/NAME.
	Name string
	// Type is "skill" (the default), "power", "talent" or any other word.
	Type        string
	Version     string
	Description string
	Author      string
	Tags        []string
	// Inputs are the fields of the input object. It can have no others.
	Inputs Fields
	// Outputs are the fields of the output object. An output that is not an object
	// is described by Returns instead, which has no name.
	Outputs Fields
	Returns *Field
	// Effects need not list authority.Opaque for the folder's own code.
	Effects  []authority.Effect
	Behavior Behavior
	Examples []Example
	Run      Run
}

// Behavior is what the author claims about repeating a call.
type Behavior struct{ Deterministic, Idempotent, Reversible bool }

// Example is one call, and the output that it must give.
type Example struct{ Input, Output yaml.Node }

// Field is one named value.
type Field struct {
	Name string
	// Type is string, number, integer, boolean, array, object or any (the default).
	Type string
	// Required is by default false for an input, and true for an output.
	Required    *bool
	Description string
	Default     yaml.Node
	// Schema holds further JSON Schema keywords, such as enum, items or minimum.
	Schema yaml.Node
}

// Fields are written as a list or, as in a workflow, as a mapping by name.
type Fields []Field

// UnmarshalYAML has the form that keeps the decoder's check for unknown keys.
func (f *Fields) UnmarshalYAML(decode func(any) error) error {
	var written shape
	if err := decode(&written); err != nil || yaml.Kind(written) != yaml.MappingNode {
		return decode((*[]Field)(f))
	}
	var byName map[string]Field
	if err := decode(&byName); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		field := byName[name]
		if field.Name != "" && field.Name != name {
			return fmt.Errorf("the field %q is also named %q", name, field.Name)
		}
		field.Name = name
		*f = append(*f, field)
	}
	return nil
}

type shape yaml.Kind

func (s *shape) UnmarshalYAML(node *yaml.Node) error {
	*s = shape(node.Kind)
	return nil
}

// Run is what runs an ability: Python, an executor, or an artifact of its own.
// With none of them, the executor that is configured for its type does.
type Run struct {
	// Module is Python in the folder, as "main" for main.py. Its Function ("run" by
	// default) gets the inputs as keyword arguments, and returns the output.
	// Requires lists the PyPI requirements to install for it.
	Module   string
	Function string
	Requires []string

	// Executor is the locator of an image or a script, which starts in the folder.
	Executor string

	// Locator names an artifact that runs alone, without the folder's files. A
	// relative path starts from the folder.
	Locator string
	Symbol  string
	Digest  digest.Digest

	// Args are a command's arguments. Stdio is "json" (the default) or "text".
	Args  []string
	Stdio string
}
