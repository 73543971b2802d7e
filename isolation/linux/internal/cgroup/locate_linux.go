package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Controller is a resource that a group can limit.
type Controller string

// The controllers in use.
const (
	Memory Controller = "memory"
	Pids   Controller = "pids"
	CPU    Controller = "cpu"
)

func controllers() []Controller { return []Controller{Memory, Pids, CPU} }

// MountPoint is where every distribution and container engine mounts cgroups.
const MountPoint = "/sys/fs/cgroup"

// Parents says where this process may make groups.
type Parents struct {
	Unified bool
	// dirs lacks the controllers that are not delegated to this user.
	dirs map[Controller]string
}

// Locate finds the parents under a cgroup mount point.
func Locate(mount string) Parents {
	membership, _ := os.ReadFile("/proc/self/cgroup")
	return locate(mount, string(membership))
}

func locate(mount, membership string) Parents {
	parents := Parents{dirs: map[Controller]string{}}
	parents.Unified = unix.Access(filepath.Join(mount, "cgroup.controllers"), unix.F_OK) == nil
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) != 3 || !filepath.IsLocal("."+fields[2]) {
			continue
		}
		names, own := strings.Split(fields[1], ","), fields[2]
		if parents.Unified && fields[0] == "0" {
			parents.dirs = delegated(mount, own)
		}
		for _, c := range controllers() {
			if !parents.Unified && slices.Contains(names, string(c)) {
				if dir := filepath.Join(mount, string(c), own); writable(dir) {
					parents.dirs[c] = dir
				}
			}
		}
	}
	return parents
}

// delegated finds the nearest v2 group that already passes the memory controller
// down and that this user may write to. A group that holds processes, as our own
// does, cannot pass it down, so this is usually our group's parent.
func delegated(mount, own string) map[Controller]string {
	for ; ; own = filepath.Dir(own) {
		dir := filepath.Join(mount, own)
		if !writable(dir) || !writable(filepath.Join(dir, "cgroup.procs")) {
			return nil
		}
		enabled, _ := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control"))
		dirs := map[Controller]string{}
		for _, c := range controllers() {
			if slices.Contains(strings.Fields(string(enabled)), string(c)) {
				dirs[c] = dir
			}
		}
		if dirs[Memory] != "" || own == "/" {
			return dirs
		}
	}
}

func writable(path string) bool { return unix.Access(path, unix.W_OK) == nil }
