package binder

import (
	"context"
	"io"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// Launcher is how a registry runs the binders that are programs of their own.
type Launcher interface {
	// Content holds those programs.
	Content
	// Admit gives grants as they would be applied, or says why they cannot be.
	Admit(grants authority.Grants) (authority.Grants, error)
	// Launch returns once the process is gone. An error means that it never ran,
	// or that its sandbox failed.
	Launch(ctx context.Context, process Process, stdin io.Reader, stdout io.Writer) (Exit, error)
}

// Process is one start of a binder's own program.
type Process struct {
	Workload workload.Workload
	// Grants are as Admit gave them.
	Grants authority.Grants
	Limits authority.Limits
	// Roots are PEM certificates to trust besides this machine's.
	Roots string
	// Proxy is the URL of an HTTP proxy. The default is the one that this process would use.
	Proxy string
}

// Exit is how a Process ended.
type Exit struct {
	// Ending is an isolation.Ending.
	Ending string
	Status int
	// Stderr is the end of that stream, redacted.
	Stderr string
	Hosts  []observe.Contact
	// Redact hides the values of the process's secrets.
	Redact func(string) string
}

// Pinned is a binder whose own code has a digest, by which policy can trust it.
type Pinned interface {
	Digest() digest.Digest
}
