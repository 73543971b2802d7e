// Package node describes how an installed package is started: the runtime, the
// shim that makes a call, and the command line for a symbol.
package node
