// Package provenancetest signs content for tests, with keys or a virtual
// Sigstore, and publishes trust roots from a TUF repository on loopback.
package provenancetest
