// Package broker is cap as a Go library. It has each operation once, with the
// built-in binders and backends wired in; the command line is a thin layer over it.
package broker
