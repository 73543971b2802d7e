package container

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/internal/wire"
	"github.com/capbroker/capbroker/observe"
)

const (
	statusFile  = "/proc/self/status"
	mountsFile  = "/proc/self/mountinfo"
	uidMapFile  = "/proc/self/uid_map"
	devicesFile = "/proc/self/net/dev"
	// largestPage is how far the kernel may round a tmpfs's size up.
	largestPage = 64 << 10
)

// survey is a container as its init sees it, and the controls that follow.
type survey struct {
	job     *isolation.Job
	layout  *guest.Layout
	options Options
	sight   *wire.Sight
	// mounts has the topmost at each path.
	mounts map[string]mount

	controls observe.Controls
	// processes is the RLIMIT_NPROC to set, if any.
	processes uint64
}

func (s *session) survey(job *isolation.Job, layout *guest.Layout, options Options) (*survey, error) {
	sight, err := s.look(wire.Look{Read: append(limitFiles(), statusFile, mountsFile, uidMapFile, devicesFile)})
	if err != nil {
		return nil, err
	}
	v := &survey{job: job, layout: layout, options: options, sight: sight, mounts: parseMounts(sight.Text[mountsFile]), controls: observe.Controls{}}
	var points wire.Look
	for point := range v.mounts {
		points.Stat = append(points.Stat, point)
	}
	second, err := s.look(points)
	if err == nil {
		sight.Status = second.Status
	}
	return v, err
}

func (v *survey) record(name observe.ControlName, enforced bool, mechanism string, limit float64) {
	v.controls[name] = observe.Control{Enforced: enforced, Mechanism: mechanism, Limit: limit}
}

// judge refuses a container that lacks a control which every guest has, or a
// limit that the caller set.
func (v *survey) judge() error {
	for _, check := range []func() string{v.judgeIdentity, v.judgePrivileges, v.judgeRoot} {
		if flaw := check(); flaw != "" {
			return fault.New(fault.Backend, "the container is not confined: %s", flaw).
				WithHint("something changed it from what cap asked for, such as a plugin, a webhook or the runtime")
		}
	}
	for _, granted := range v.layout.Grants {
		if err := v.judgeGrant(granted); err != nil {
			return err
		}
	}
	v.judgeScratch()
	v.judgeLimits()
	for _, name := range v.job.Required {
		if held := v.controls[name]; !held.Enforced {
			return fault.New(fault.Backend, "cannot enforce the %s limit: %s", name, held.Mechanism).
				WithHint("give the container runtime the %s cgroup controller, or leave the limit at its default", name)
		}
	}
	return nil
}

func (v *survey) judgeIdentity() (flaw string) {
	uid := v.sight.UID
	outside := uid
	for line := range strings.Lines(v.sight.Text[uidMapFile]) {
		var first, firstOutside, count int
		if n, _ := fmt.Sscan(line, &first, &firstOutside, &count); n == 3 && uid >= first && uid-first < count {
			outside = firstOutside + uid - first
		}
	}
	if outside == 0 {
		return "its user is the host's root"
	}
	v.record(observe.Identity, true, fmt.Sprintf("uid %d, which is uid %d on the container's host", uid, outside), 0)
	return ""
}

func (v *survey) judgePrivileges() (flaw string) {
	for _, set := range []string{"CapInh:", "CapPrm:", "CapEff:", "CapBnd:"} {
		if bits, err := strconv.ParseUint(field(v.sight.Text[statusFile], set), 16, 64); err != nil || bits != 0 {
			return "it has capabilities"
		}
	}
	v.record(observe.Capabilities, true, "every set is empty", 0)
	if v.sight.PID != 1 {
		return "it shares a PID namespace"
	}
	v.record(observe.Namespaces, true, "the container's mount, pid, network, ipc and uts", 0)
	return ""
}

func (v *survey) judgeRoot() (flaw string) {
	if !v.mounts["/"].readOnly {
		return "its root is writable"
	}
	v.record(observe.Filesystem, true, "a read-only root, and of the host only what is granted", 0)
	return ""
}

func (v *survey) judgeGrant(granted guest.Grant) error {
	inside, mounted := v.sight.Status[granted.Path]
	if !mounted || v.options.CheckGrant == nil {
		return fault.New(fault.Unsupported, "the container does not have %s at %s", granted.Host, granted.Guest).
			WithHint("pass the data on stdin, or use --isolation linux")
	}
	for point, m := range v.mounts {
		if over := v.layout.GrantOver(point); !m.readOnly && !granted.Writable && over != nil && over.Path == granted.Path {
			return fault.New(fault.Unsupported, "cannot mount %s read-only: the container can write to %s", granted.Host, point).
				WithHint("grant a folder with no other file system mounted beneath it")
		}
	}
	return v.options.CheckGrant(granted, inside, v.sight.UID)
}

func (v *survey) judgeScratch() {
	size, scratch := v.job.Limits.ScratchBytes, Scratch(v.layout)
	var uncapped []string
	for point, m := range v.mounts {
		status := v.sight.Status[point]
		capped := m.kind == "tmpfs" && status.Capacity < size+largestPage && slices.Contains(scratch, point)
		// Message queues have a resource limit of their own.
		if status.Writable && !status.Special && !capped && m.kind != "mqueue" && m.kind != "proc" && v.layout.GrantOver(point) == nil {
			uncapped = append(uncapped, point)
		}
	}
	if slices.Sort(uncapped); len(uncapped) > 0 {
		v.record(observe.Scratch, false, "not capped to the limit: "+strings.Join(uncapped, ", "), float64(size))
		return
	}
	v.record(observe.Scratch, true, "a tmpfs each for /tmp, /dev/shm and volumes", float64(size))
}

func (v *survey) judgeLimits() {
	seen, asked := readLimits(v.sight), v.job.Limits
	threads := number(field(v.sight.Text[statusFile], "Threads:"))
	for _, limit := range []struct {
		name               observe.ControlName
		seen, asked, slack float64
	}{
		{observe.Memory, float64(seen.memory), float64(asked.MemoryBytes), 0},
		{observe.Pids, float64(seen.pids - threads), float64(asked.Pids), 0},
		{observe.CPU, seen.cpus, asked.CPUs, 0.001},
	} {
		vouched, isVouched := v.options.Vouched[limit.name]
		switch {
		case limit.seen > 0 && limit.seen <= limit.asked+limit.slack:
			v.record(limit.name, true, seen.mechanism, limit.seen)
		case limit.name == observe.Pids && v.options.OwnUser:
			v.processes = uint64(asked.Pids + threads)
			v.record(limit.name, true, "RLIMIT_NPROC", limit.asked)
		case isVouched:
			v.controls[limit.name] = vouched
		default:
			v.record(limit.name, false, "the container's cgroup has no such limit", limit.asked)
		}
	}
}

// hasRoute is false only if the container is seen to have no device that could
// carry a packet out. Some kernels put idle tunnel devices in every namespace.
func hasRoute(sight *wire.Sight) bool {
	idle := []string{"lo", "tunl0", "sit0", "gre0", "gretap0", "erspan0", "ip_vti0", "ip6_vti0", "ip6tnl0", "ip6gre0"}
	listing, seen := sight.Text[devicesFile]
	for line := range strings.Lines(listing) {
		if name, _, isDevice := strings.Cut(line, ":"); isDevice && !slices.Contains(idle, strings.TrimSpace(name)) {
			return true
		}
	}
	return !seen
}

type mount struct {
	kind     string
	readOnly bool
}

func parseMounts(mountinfo string) map[string]mount {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	mounts := map[string]mount{}
	for line := range strings.Lines(mountinfo) {
		own, system, _ := strings.Cut(line, " - ")
		if words := strings.Split(own, " "); len(words) >= 6 {
			kind, _, _ := strings.Cut(system, " ")
			mounts[unescape.Replace(words[4])] = mount{kind, slices.Contains(strings.Split(words[5], ","), "ro")}
		}
	}
	return mounts
}
