package index

import (
	"encoding/json"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/canonical"
)

// SpecVersion is the version of the Capability manifest that a Contract is.
const SpecVersion = "0.1"

// Contract says what an ability takes, gives and does, and what provides it.
type Contract struct {
	SpecVersion string `json:"specVersion"`
	// ID is two or more lower-case words between slashes, as "text/slugify".
	ID string `json:"id"`
	// Version is a semantic version, as "1.2.0".
	Version     string `json:"version"`
	Name        string `json:"name"`
	Description string `json:"description"`
	// Input and Output are JSON Schemas. An absent one allows any value.
	Input  json.RawMessage `json:"input,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
	// Effects is a ceiling: an artifact that can do more is refused. Python code
	// and images need authority.Opaque here.
	Effects  []authority.Effect `json:"effects,omitzero"`
	Behavior Behavior           `json:"behavior,omitzero"`
	Tags     []string           `json:"tags,omitempty"`
	Metadata `json:"metadata,omitzero"`
}

// Behavior is what the author claims about repeating a call. Nothing checks it.
type Behavior struct {
	Deterministic bool `json:"deterministic,omitempty"`
	Idempotent    bool `json:"idempotent,omitempty"`
	Reversible    bool `json:"reversible,omitempty"`
}

// Metadata is what cap adds to a manifest.
type Metadata struct {
	// Locator and Symbol are what to bind. A relative path starts from the folder
	// of the file that holds the contract.
	Locator string `json:"locator,omitempty"`
	Symbol  string `json:"symbol,omitempty"`
	// Digest is of the artifact, or of the multi-platform index that holds it.
	// Only a project's, a user's or a built-in contract may leave it out.
	Digest digest.Digest `json:"digest,omitempty"`
	// Args and Stdio are for a command: its arguments, and how it is spoken to.
	Args  []string `json:"args,omitempty"`
	Stdio Stdio    `json:"stdio,omitempty"`

	// Type and Author come from an ability's folder.
	Type     string    `json:"type,omitempty"`
	Author   string    `json:"author,omitempty"`
	Examples []Example `json:"examples,omitempty"`
}

// Stdio is how a command takes its input and gives its output.
type Stdio string

const (
	// JSON, the default, puts the input on stdin, and reads one JSON value from stdout.
	JSON Stdio = "json"
	// Text puts the input's "text" field on stdin, and takes stdout as a string.
	Text Stdio = "text"
)

// Example is one call, and the output that it must give.
type Example struct {
	Input  json.RawMessage `json:"input"`
	Output json.RawMessage `json:"output,omitempty"`
}

// Ref names exactly this version, as "text/slugify@1.2.0".
func (c *Contract) Ref() string { return c.ID + "@" + c.Version }

// Fingerprint is the digest of a valid contract's canonical JSON. Receipts name it.
func (c *Contract) Fingerprint() digest.Digest {
	encoded, _ := json.Marshal(c)
	if text, err := canonical.Text(encoded); err == nil {
		encoded = text
	}
	return digest.FromBytes(encoded)
}
