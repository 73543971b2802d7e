// Package binary binds binary:NAME, a program of this machine. It captures the
// program and its shared libraries as an image, which runs in the ordinary sandbox.
package binary
