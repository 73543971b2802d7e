package home

import "golang.org/x/sys/unix"

func openWithoutLinks(path string) (int, error) {
	return unix.Open(path, unix.O_DIRECTORY|unix.O_CLOEXEC|unix.O_NOFOLLOW_ANY, 0)
}
