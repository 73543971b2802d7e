package durable

import "golang.org/x/sys/unix"

// SyncData writes an open file's content to its disk, past the drive's cache.
func SyncData(fd int) error {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_FULLFSYNC, 0)
	return err
}
