// Package index holds contracts: inert, versioned descriptions of abilities, each
// tied to the artifact that provides it. It reads them from ordered sources.
//
// A contract is a claim. It grants nothing, and is used only to refuse an
// artifact, an input or an output that differs from it.
package index
