// Package oci binds container images, from a registry, an OCI layout or an
// archive, to the digest of the one manifest that runs.
package oci
