// Package wasi runs core wasip1 modules on wazero, each in a worker process of
// its own that can be killed at any moment.
//
// The worker is the current program, executed again. Importing this package is
// all that it takes: the worker starts from an init function, before main. The
// init functions of other packages may run in it first, so they should have no
// effect outside the process.
package wasi
