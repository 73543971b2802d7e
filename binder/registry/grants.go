package registry

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
)

// resolveGrants names the very files that are granted, so that these are what is
// approved and recorded, and reports each grant that cannot be given.
func resolveGrants(asked authority.Grants, capHome string) (authority.Grants, []error) {
	var errs []error
	grants := asked
	grants.Mounts = nil
	for _, mount := range asked.Mounts {
		mount, err := resolveMount(mount, capHome)
		if err == nil && slices.ContainsFunc(grants.Mounts, func(other authority.Mount) bool { return other.Guest == mount.Guest }) {
			err = fault.New(fault.Usage, "two grants are mounted at %s", mount.Guest).WithHint("give each its own guest path")
		}
		grants.Mounts, errs = append(grants.Mounts, mount), append(errs, err)
	}
	for name, value := range asked.Env {
		if name == "" || strings.Contains(name, "=") || strings.Contains(name+value, "\x00") {
			errs = append(errs, fault.New(fault.Usage, "%q cannot be an environment variable", name).WithHint("write --env NAME=VALUE"))
		}
	}
	return grants, errs
}

func resolveMount(mount authority.Mount, capHome string) (authority.Mount, error) {
	if mount.Host == "" || !path.IsAbs(mount.Guest) || strings.Contains(mount.Guest, "\x00") {
		return mount, fault.New(fault.Usage, "cannot mount %q at %q", mount.Host, mount.Guest).
			WithHint("write --mount HOST:GUEST[:rw] with an absolute guest path, as in ./data:/data")
	}
	mount.Guest = path.Clean(mount.Guest)
	host, err := home.Resolve(mount.Host)
	if err != nil {
		return mount, fault.New(fault.NotFound, "cannot grant %s: %w", mount.Host, err).WithHint("create it first; cap makes no folder for a grant")
	}
	mount.Host = host
	if why := forbidden(host, capHome); why != "" {
		return mount, fault.New(fault.PolicyDenied, "%s cannot be granted: %s", host, why).WithHint("grant only the file or folder that the guest needs")
	}
	return mount, nil
}

// forbidden says why no approval can grant a host path, if none can.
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
