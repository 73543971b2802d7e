package authority

import (
	"slices"
	"strings"
)

// Effect is one kind of action on the world.
type Effect string

// The effects of Capability 1.x that cap itself derives.
const (
	FilesystemRead  Effect = "filesystem.read"
	FilesystemWrite Effect = "filesystem.write"
	NetworkConnect  Effect = "network.connect"
	ProcessSpawn    Effect = "process.spawn"
	EnvironmentRead Effect = "environment.read"
	SecretsRead     Effect = "secrets.read"

	// Opaque stands for whatever an artifact does that nobody has listed.
	Opaque Effect = "custom:external.opaque-effects"
)

var standard = []Effect{
	FilesystemRead, FilesystemWrite, NetworkConnect, ProcessSpawn, EnvironmentRead, SecretsRead,
	"database.read", "database.write", "email.send", "git.commit", "git.push",
}

// Valid reports whether e is a standard effect or a well-formed "custom:" one.
func (e Effect) Valid() bool {
	const first = "abcdefghijklmnopqrstuvwxyz0123456789"
	name, custom := strings.CutPrefix(string(e), "custom:")
	if !custom {
		return slices.Contains(standard, e)
	}
	return name != "" && strings.Contains(first, name[:1]) && strings.Trim(name, first+"._/-") == ""
}

// Authority is what an artifact can do. The zero value claims nothing, so it
// is opaque.
type Authority struct {
	// Complete claims that Effects lists everything.
	Complete bool     `json:"complete"`
	Effects  []Effect `json:"effects"`
	Note     string   `json:"note,omitempty"`
}

// Unknown is the authority of code that nobody has analysed.
func Unknown(note string) Authority {
	return Authority{Effects: []Effect{Opaque}, Note: note}
}

// IsOpaque reports whether the artifact may do things that are not listed.
func (a Authority) IsOpaque() bool {
	return !a.Complete || slices.Contains(a.Effects, Opaque)
}
