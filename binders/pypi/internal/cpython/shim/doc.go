// Package shim holds the Python package that makes a call inside the guest: it
// reads the input from descriptor 3 and writes a workload.Reply to descriptor 4.
// docs/python-calls.md describes the forms of both.
package shim
