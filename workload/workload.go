package workload

import (
	_ "crypto/sha256" // go-digest needs the hash linked in

	"github.com/opencontainers/go-digest"
)

// Kind is the machine that a workload needs.
type Kind string

// The kinds of workload.
const (
	Linux Kind = "linux" // a process on a root file system
	WASI  Kind = "wasi"  // a core wasip1 module
	// Builtin is a function of cap itself, named by Symbol. It runs no outside code.
	Builtin Kind = "builtin"
)

// Convention is how a workload takes input and gives its result.
type Convention string

const (
	// Command takes arguments and stdin, and gives stdout and an exit status.
	Command Convention = "command"
	// Call takes one JSON input and gives one Reply, apart from the standard
	// streams. A Linux guest reads descriptor 3 to its end and writes to 4.
	Call Convention = "call"
)

// Workload is everything that a backend needs to start an artifact.
type Workload struct {
	Kind       Kind       `json:"kind"`
	Convention Convention `json:"convention"`
	// Platform is "os/arch[/variant]" for a Linux workload.
	Platform string `json:"platform,omitempty"`

	// Image is the single-platform manifest whose layers make the root.
	Image digest.Digest `json:"image,omitempty"`
	// Layers are laid over the image, in order.
	Layers []Layer `json:"layers,omitempty"`
	// Module is the WASM binary, or the description of a Builtin.
	Module digest.Digest `json:"module,omitempty"`

	// The guest's argv is Entrypoint followed by the caller's arguments, or by
	// DefaultArgs when the caller gives none.
	Entrypoint  []string `json:"entrypoint,omitempty"`
	DefaultArgs []string `json:"defaultArgs,omitempty"`
	// Symbol is the full name of the function or export that a Call reaches.
	Symbol string `json:"symbol,omitempty"`
	// Env holds K=V pairs.
	Env     []string `json:"env,omitempty"`
	WorkDir string   `json:"workDir,omitempty"`
	// User is "user[:group]", by name or number, as the guest sees itself. It
	// gives no privilege: root and the empty string both become nobody.
	User string `json:"user,omitempty"`
	// Volumes are the folders that the guest expects to write to. They are
	// capped scratch space.
	Volumes []string `json:"volumes,omitempty"`
}

// Format is how a layer's bytes become files.
type Format string

// The formats of a layer.
const (
	// Tar is an OCI layer: plain, gzip or zstd, with whiteouts.
	Tar Format = "tar"
	// Wheel is a Python wheel, installed as pip would.
	Wheel Format = "wheel"
)

// Layer is stored content that is unpacked into the root.
type Layer struct {
	Digest digest.Digest `json:"digest"`
	Format Format        `json:"format"`
	// Prefix is the guest folder of the environment that a Wheel goes into, and
	// Python is that environment's version, as "3.13".
	Prefix string `json:"prefix,omitempty"`
	Python string `json:"python,omitempty"`
}

// Digests lists the content that w names directly.
func (w Workload) Digests() []digest.Digest {
	var named []digest.Digest
	for _, d := range []digest.Digest{w.Image, w.Module} {
		if d != "" {
			named = append(named, d)
		}
	}
	for _, layer := range w.Layers {
		named = append(named, layer.Digest)
	}
	return named
}
