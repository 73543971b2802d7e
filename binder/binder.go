package binder

import (
	"context"
	"encoding/json"

	"github.com/capbroker/capbroker/workload"
)

// MetabolicBinder binds the locators of one scheme. It is safe for concurrent use.
type MetabolicBinder interface {
	Info() Info

	// Bind resolves the locator, stores its content through host, and describes
	// it. It must not import, install or start the artifact. Its errors are
	// *fault.Error values that hold no credential.
	Bind(ctx context.Context, req Request, host Host) (*Binding, error)
}

// Info identifies a binder.
type Info struct {
	ID        string `json:"id"`
	Substrate string `json:"substrate"`
	// Scheme is the word before a locator's colon.
	Scheme string `json:"scheme"`
	// PURLTypes are the package URL types that the binder also takes.
	PURLTypes []string `json:"purlTypes,omitempty"`
}

// Request is what to bind.
type Request struct {
	// Locator is whole: "scheme:…" or "pkg:type/…".
	Locator string `json:"locator"`
	// Actor is who asks, for policy and the receipt. The default is the local user.
	Actor string `json:"-"`
	// Symbol names the function or export to call, if any.
	Symbol string `json:"symbol,omitempty"`
	// Runtime is the locator of the image that holds the interpreter.
	Runtime string `json:"runtime,omitempty"`
	// Platform is "os/arch[/variant]". The default is Linux on the host's CPU.
	Platform string `json:"platform,omitempty"`
	// NoDeps binds the artifact without what it requires.
	NoDeps bool `json:"noDeps,omitempty"`

	// Pins are the materials, Support aside, of an earlier binding of this
	// locator. The binder binds exactly that content again, wherever the
	// locator now points, and uses no network for what is already stored.
	Pins []workload.Material `json:"pins,omitempty"`
	// Locked makes the registry refuse any content that Pins does not name.
	Locked bool `json:"locked,omitempty"`
	// Refresh resolves the locator again, however recently it was resolved.
	Refresh bool `json:"refresh,omitempty"`
	// Offline forbids the network: what is not stored is a fault.Offline.
	Offline bool `json:"offline,omitempty"`
	// Describe asks for a binding that is read and never run. It needs no entry
	// point, and content that only a run would need may stay unfetched.
	Describe bool `json:"describe,omitempty"`
}

// Stamper is a binder whose results the registry may cache.
type Stamper interface {
	// Stamp runs before every call, so it must be quick and use no network.
	Stamp(req Request) (Stamp, error)
}

// Stamp is what decides a resolution, besides the request and remote servers.
type Stamp struct {
	// Key changes whenever the same request should be resolved again: it covers
	// such things as the configured index, or a local file's path and times.
	Key string
	// Immutable says that no server can change the answer, so it never expires.
	Immutable bool
}

// Miner is a binder that can list what its artifacts offer, without running them.
type Miner interface {
	// Mine takes a binding that this binder made. Its best candidates come first.
	Mine(ctx context.Context, binding *Binding, host Host) ([]Candidate, error)
}

// Candidate is one thing that can be called.
type Candidate struct {
	Module string `json:"module"`
	Symbol string `json:"symbol"`
	// Path is the unambiguous name to give as Request.Symbol.
	Path string `json:"path"`
	// Kind is "function", "class", "method", "script" or "export".
	Kind      string `json:"kind"`
	Signature string `json:"signature"`
	Doc       string `json:"doc,omitempty"`
	Async     bool   `json:"async,omitempty"`
	// Public is false for what the artifact marks or treats as internal.
	Public bool `json:"public"`
	// InputSchema is a JSON Schema for the call's input.
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
}
