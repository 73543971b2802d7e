// Package wasm binds core wasip1 modules from a file, a URL or an OCI registry.
// A module's authority is complete: it is derived from the import table, which
// is read without compiling or running anything.
package wasm
