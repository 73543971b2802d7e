// Package files holds the built-in functions behind a workflow's files provider.
// They reach only what their job's mounts grant, and follow no symlink.
package files
