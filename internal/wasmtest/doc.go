// Package wasmtest makes WASM modules for tests: tiny ones assembled byte by
// byte, a Go program, and, where clang is installed, C programs.
package wasmtest
