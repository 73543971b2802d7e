// Package cli is the command line: it decodes arguments, calls the broker, and
// renders the answer.
package cli
