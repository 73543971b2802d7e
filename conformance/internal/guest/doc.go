// Package guest is what the backend suite runs in a sandbox, to see it from inside.
//
// A guest takes steps as its arguments, and writes one answer for each to stdout.
// On Linux it is the running program itself, started under another name.
package guest
