// Command capinit is process 1 of a container. It does what the broker asks over
// its stdin and stdout, holds the guest's deadline, and exits, which ends the
// container, when the broker is gone.
//
// The guest has the same uid, yet cannot reach it: it is not dumpable, the kernel
// drops signals that process 1 does not handle, and the guest's filter has no call
// that acts on another process.
//
// Package image embeds it, so a change here needs `go generate ./isolation/...`.
package main
