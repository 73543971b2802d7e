package home

import (
	"strings"

	"golang.org/x/sys/unix"
)

// openWithoutLinks goes name by name, as WASM also runs on kernels that lack openat2.
func openWithoutLinks(path string) (int, error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	at, err := unix.Open("/", flags, 0)
	for name := range strings.SplitSeq(path, "/") {
		if outer := at; err == nil && name != "" {
			at, err = unix.Openat(outer, name, flags, 0)
			_ = unix.Close(outer)
		}
	}
	return at, err
}
