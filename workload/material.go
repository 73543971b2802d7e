package workload

import "github.com/opencontainers/go-digest"

// Role is why a material is part of a run.
type Role string

// The roles of a material.
const (
	Artifact   Role = "artifact"   // what the locator named; there is exactly one
	Dependency Role = "dependency" // what the artifact requires
	Runtime    Role = "runtime"    // the image that holds its interpreter
	// Source is a document that selected other content, such as a
	// multi-platform index. It does not run.
	Source Role = "source"
	// Support is what a binder made itself, such as a call shim or bytecode.
	// Locks do not pin it.
	Support Role = "support"
)

// Material is one piece of content in a run.
type Material struct {
	Role   Role          `json:"role" toml:"role"`
	PURL   string        `json:"purl" toml:"purl"`
	Digest digest.Digest `json:"digest" toml:"digest"`
}
