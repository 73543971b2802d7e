// Package wire is what the broker and a container's init say to each other, over
// the container's stdin and stdout: numbered streams, each with its own
// back-pressure, of which the first carries requests and events as JSON.
//
// It is part of the init, so a change here needs `go generate ./isolation/...`.
package wire
