package durable

import "golang.org/x/sys/unix"

// SyncData writes an open file's content to its disk. Its times may be left out.
func SyncData(fd int) error { return unix.Fdatasync(fd) }
