// Package confine takes from the calling process, for good, whatever a running
// WASM guest does not need. It is the second wall: it matters only if a bug in
// the compiler lets a guest run machine code of its own.
package confine
