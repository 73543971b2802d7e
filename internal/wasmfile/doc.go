// Package wasmfile reads what a WebAssembly module imports and exports, and so
// what it can do, without compiling or running it.
package wasmfile
