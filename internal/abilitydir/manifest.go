package abilitydir

import (
	"encoding/json"

	"github.com/opencontainers/go-digest"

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
//	  - {name: html, type: string, required: true}
//	behavior: {deterministic: true, idempotent: true}
//	examples:
//	  - {input: {markdown: "# Hi"}, output: {html: "<h1>Hi</h1>"}}
//	run: {module: main, function: run, requires: ["markdown==3.7"]}
type Manifest struct {
	// Name is the ability's id. One without a slash has the id TYPE/NAME.
	Name string `json:"name"`
	// Type is "skill" (the default), "power", "talent" or any other word.
	Type        string   `json:"type"`
	Version     string   `json:"version"`
	Description string   `json:"description"`
	Author      string   `json:"author"`
	Tags        []string `json:"tags"`
	// Inputs are the fields of the input object. It can have no others.
	Inputs []Field `json:"inputs"`
	// Outputs are the fields of the output object. An output that is not an object
	// is described by Returns instead, which has no name.
	Outputs []Field `json:"outputs"`
	Returns *Field  `json:"returns"`
	// Effects need not list authority.Opaque for the folder's own code.
	Effects  []authority.Effect `json:"effects"`
	Behavior struct {
		Deterministic bool `json:"deterministic"`
		Idempotent    bool `json:"idempotent"`
		Reversible    bool `json:"reversible"`
	} `json:"behavior"`
	Examples []struct {
		Input  json.RawMessage `json:"input"`
		Output json.RawMessage `json:"output"`
	} `json:"examples"`
	Run Run `json:"run"`
}

// Field is one named value.
type Field struct {
	Name string `json:"name"`
	// Type is string, number, integer, boolean, array, object or any (the default).
	Type        string          `json:"type"`
	Required    bool            `json:"required"`
	Description string          `json:"description"`
	Default     json.RawMessage `json:"default"`
	// Schema holds further JSON Schema keywords, such as enum, items or minimum.
	Schema map[string]json.RawMessage `json:"schema"`
}

// Run is what runs an ability: Python, an executor, or an artifact of its own.
// With none of them, the executor that is configured for its type does.
type Run struct {
	// Module is Python in the folder, as "main" for main.py. Its Function ("run" by
	// default) gets the inputs as keyword arguments, and returns the output.
	// Requires lists the PyPI requirements to install for it.
	Module   string   `json:"module"`
	Function string   `json:"function"`
	Requires []string `json:"requires"`

	// Executor is the locator of an image or a script, which starts in the folder.
	Executor string `json:"executor"`

	// Locator names an artifact that runs alone, without the folder's files. A
	// relative path starts from the folder.
	Locator string        `json:"locator"`
	Symbol  string        `json:"symbol"`
	Digest  digest.Digest `json:"digest"`

	// Args are a command's arguments. Stdio is "json" (the default) or "text".
	Args  []string `json:"args"`
	Stdio string   `json:"stdio"`
}
