// Package docker runs Linux workloads on a Docker Engine, or on Podman's service,
// with one container for each call.
//
// The engine need not share this machine's files: a verified root is loaded into
// it once, and run by content id. The engine never learns a guest's arguments,
// environment or output, which pass through the container's init.
package docker
