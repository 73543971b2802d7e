// Package ociclient reads and pushes the manifests and blobs of OCI registries, with
// the user's Docker and Podman logins.
package ociclient
