// Package grantfs shows a WASI guest the files and folders that it was granted,
// and nothing else. wazero's own mounts follow symlinks out of a folder and let
// a read-only one be truncated, so every path here goes through os.Root.
package grantfs
