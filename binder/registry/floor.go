package registry

import (
	"os"
	"path/filepath"
	"strings"
)

// forbidden says why no policy or approval can grant a host path, if none can.
func forbidden(host, capHome string) string {
	if info, err := os.Stat(host); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return "it is neither a file nor a folder"
	}
	switch {
	case host == "/":
		return "it is the host's root"
	case overlaps(host, capHome):
		return "it would expose cap's own keys and store, in " + capHome
	case overlaps(host, "/proc"), overlaps(host, "/sys"), overlaps(host, "/dev") && !contains("/dev/shm", host):
		return "it would expose the host's kernel and devices"
	}
	// A socket takes connections even through a read-only mount.
	for _, socket := range engineSockets() {
		if resolved, err := filepath.EvalSymlinks(socket); err == nil && contains(host, resolved) {
			return "it holds " + socket + ", which can start programs on the host"
		}
	}
	return ""
}

func engineSockets() []string {
	sockets := []string{
		"/var/run/docker.sock", "/run/containerd/containerd.sock", "/run/podman/podman.sock", "/run/crio/crio.sock",
		"/run/dbus/system_bus_socket", "/run/systemd/private",
	}
	if socket, ok := strings.CutPrefix(os.Getenv("DOCKER_HOST"), "unix://"); ok {
		sockets = append(sockets, socket)
	}
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); runtime != "" {
		sockets = append(sockets, runtime+"/docker.sock", runtime+"/podman/podman.sock", runtime+"/bus")
	}
	return sockets
}

func overlaps(a, b string) bool { return contains(a, b) || contains(b, a) }

// contains compares files, not names: a folder has other names through a bind
// mount, and on a file system that ignores case.
func contains(dir, file string) bool {
	outer, err := os.Stat(dir)
	for ; err == nil && file != "/"; file = filepath.Dir(file) {
		if inner, err := os.Stat(file); err == nil && os.SameFile(outer, inner) {
			return true
		}
	}
	return false
}
