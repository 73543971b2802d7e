// Package ociclient reads manifests and blobs from OCI registries, with the
// user's Docker and Podman logins.
package ociclient
