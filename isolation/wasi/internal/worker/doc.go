// Package worker is the single-use process in which one WASM guest runs.
//
// Importing it is enough: when the program is executed under the name Name, its
// init function becomes the worker and never returns. Go initializes a package
// as soon as its imports and the packages that sort before it allow, so every
// import added here can make each run pay for more of the program's start-up.
package worker
