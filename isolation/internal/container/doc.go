// Package container is the broker's side of a container's init. A backend makes
// a container of the job's image (package image), attaches to its stdin and
// stdout, and calls Run, which does the rest.
//
// The container must have a read-only root, no capabilities, a user that is not
// the host's root and a PID namespace of its own, or Run refuses. It should close
// stdin when the broker detaches, and have the limits and a tmpfs at each of
// Scratch. It needs no argv, environment, working folder or network.
package container
