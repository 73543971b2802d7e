// Package image turns a job's verified root into an OCI image, with the init as
// its entry point. The same root always gives the same bytes, so an engine or a
// registry that has the image's digest has the very files.
package image
