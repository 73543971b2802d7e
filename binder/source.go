package binder

import "github.com/capbroker/capbroker/workload"

// Sourcer is a binder that can say where it would look, so that policy can be
// asked first. Policy sees the source of any other binder as unknown.
type Sourcer interface {
	// Source contacts nothing. Its errors must not reveal whether a file exists.
	Source(req Request) (workload.Origin, error)
}

// Canonicalizer is a binder whose locators have several spellings, all of which a
// lock's entry should answer.
type Canonicalizer interface {
	// Canonical is equal for locators that ask for the same thing, and only for
	// those. It is never shown or stored.
	Canonical(locator string) (string, error)
}
