// Package spawn starts a guest under a minimal init, in new namespaces, without
// re-executing or forking the Go program.
//
// Both processes begin in the broker's own address space, on stacks of their
// own, so starting them costs the same however large the broker is. They have no
// Go runtime: all that they do is prepared by the broker as a Script of system
// calls. The guest leaves the address space when it executes its command. Init
// stays, out of the guest's reach because it keeps capabilities that the guest
// lacks, and ends the sandbox when the guest exits, the deadline passes or the
// broker goes away.
package spawn
