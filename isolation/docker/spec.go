package docker

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/container"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/observe"
)

const (
	cpuPeriod = 100_000 // microseconds
	// leastMemory is what the runtime and the init need to start.
	leastMemory = 16 << 20
)

// spec is what the engine is asked for.
type spec struct {
	config api.Config
	host   api.HostConfig
}

func newSpec(job *isolation.Job, layout *guest.Layout, as user, runtime string) *spec {
	limits := job.Limits
	s := &spec{
		config: api.Config{
			Hostname: guest.Hostname, User: fmt.Sprintf("%d:%d", as.uid, as.gid), WorkingDir: "/",
			// With StdinOnce the init's stdin ends with the broker, even after kill -9.
			OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		},
		host: api.HostConfig{
			Runtime: runtime, AutoRemove: true, Init: new(false),
			ReadonlyRootfs: true, CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
			NetworkMode: "none", IpcMode: api.IPCModePrivate, CgroupnsMode: api.CgroupnsModePrivate,
			// The default driver would copy the guest's output to disk.
			LogConfig: api.LogConfig{Type: "none"},
			// Left alone, these are copied from the host.
			DNS: []string{"127.0.0.1"}, DNSSearch: []string{"."},
			ShmSize: limits.ScratchBytes, Tmpfs: map[string]string{},
			Resources: api.Resources{
				Memory: limits.MemoryBytes, MemorySwap: limits.MemoryBytes, PidsLimit: new(limits.Pids + container.InitThreads),
				CPUPeriod: cpuPeriod, CPUQuota: int64(limits.CPUs * cpuPeriod),
			},
		},
	}
	for _, at := range container.Scratch(layout) {
		if at != "/dev/shm" && layout.GrantOver(at) == nil {
			s.host.Tmpfs[at] = fmt.Sprintf("rw,exec,nosuid,nodev,mode=1777,uid=%d,gid=%d,size=%d,nr_inodes=%d",
				as.uid, as.gid, limits.ScratchBytes, guest.ScratchFiles(limits.ScratchBytes))
		}
	}
	for _, granted := range layout.Grants {
		s.host.Mounts = append(s.host.Mounts, mount.Mount{Type: mount.TypeBind, Source: granted.Host, Target: granted.Path, ReadOnly: !granted.Writable})
	}
	return s
}

// check compares the engine's record with what was asked, in all that the init
// cannot see from inside. An engine drops what it does not support, and a proxy in
// front of one may rewrite anything.
func (s *spec) check(kept api.InspectResponse) error {
	if kept.ContainerJSONBase == nil || kept.HostConfig == nil {
		return fault.New(fault.Backend, "the engine does not describe its container").WithHint("check that `docker inspect` works")
	}
	host := kept.HostConfig
	var changed []string
	for name, same := range map[string]bool{
		"image":          strings.TrimPrefix(kept.Image, "sha256:") == strings.TrimPrefix(s.config.Image, "sha256:"),
		"runtime":        s.host.Runtime == "" || host.Runtime == s.host.Runtime,
		"privileges":     !host.Privileged && len(host.CapAdd) == 0,
		"devices":        len(host.Devices)+len(host.DeviceRequests) == 0,
		"network":        host.NetworkMode.IsNone(),
		"namespaces":     !host.IpcMode.IsHost() && !host.IpcMode.IsContainer() && !host.UTSMode.IsHost(),
		"log":            host.LogConfig.Type == "none",
		"mounts":         !slices.ContainsFunc(kept.Mounts, s.unasked),
		"read-only root": host.ReadonlyRootfs,
	} {
		if !same {
			changed = append(changed, name)
		}
	}
	if slices.Sort(changed); len(changed) > 0 {
		return fault.New(fault.Backend, "the engine changed the container's %s", strings.Join(changed, ", ")).
			WithHint("use an engine with no plugin or proxy that rewrites containers")
	}
	return nil
}

func (s *spec) unasked(kept api.MountPoint) bool {
	return kept.Type != mount.TypeTmpfs && !slices.ContainsFunc(s.host.Mounts, func(m mount.Mount) bool { return m.Target == kept.Destination })
}

// vouched are the limits that the engine says it applied.
func vouched(host *api.HostConfig) observe.Controls {
	controls := observe.Controls{}
	add := func(name observe.ControlName, limit float64) {
		if limit > 0 {
			controls[name] = observe.Control{Enforced: true, Limit: limit, Mechanism: "the engine's cgroup around the runtime " + host.Runtime}
		}
	}
	// There is no word on processes: such a runtime's are not the host's.
	add(observe.Memory, float64(host.Memory))
	add(observe.CPU, float64(host.CPUQuota)/cpuPeriod)
	return controls
}
