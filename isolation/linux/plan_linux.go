package linux

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/internal/seccomp"
	"github.com/capbroker/capbroker/isolation/linux/internal/cgroup"
	"github.com/capbroker/capbroker/isolation/linux/internal/spawn"
	"github.com/capbroker/capbroker/observe"
)

// plan is a job as system calls. Any that fails stops the guest from starting,
// so a guest that ran had every control that the plan lists.
type plan struct {
	*spawn.Script
	job      *isolation.Job
	spec     spawn.Spec
	controls observe.Controls
	// opened is what the broker opened for the plan alone.
	opened []*os.File
	pinned bool
	// handover brings the proxy's listener from the guest's network namespace.
	handover *os.File
}

// newPlan's result must be closed, even with an error.
func newPlan(job *isolation.Job, group *cgroup.Group, streams []*os.File) (*plan, error) {
	p := &plan{Script: new(spawn.Script), job: job, controls: observe.Controls{}}
	ids, err := guestIDs(job.Root, job.Workload.User)
	if err != nil {
		return p, err
	}
	p.spec = spawn.Spec{
		Namespaces: unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		IDs:        ids, Cgroup: group.Folder, Setup: p.Script,
		Files: streams,
		// A guest with a grant is waited for until the kernel has closed its files and sockets.
		EndsAtExit: job.Standby && len(job.Mounts) == 0 && job.Proxy == nil,
	}
	p.applied(observe.Environment, "only what is bound or granted", 0)
	p.applied(observe.Deadline, "a timer held by the sandbox's init", float64(job.Limits.TimeoutMillis))

	if err := errors.Join(p.mountRoot(), p.limit(group), p.ownStreams()); err != nil {
		return p, err
	}
	p.isolate()
	if err := p.openProxyPort(); err != nil {
		return p, err
	}
	p.dropPrivileges()
	p.Call("enter the working folder", unix.SYS_CHDIR, cmp.Or(job.Workload.WorkDir, "/"))
	p.spec.Uses = append(slices.Clone(group.Tasks), p.opened...)
	return p, p.filterSyscalls()
}

func (p *plan) close() {
	_ = p.handover.Close()
	p.closeOpened()
}

func (p *plan) closeOpened() {
	for _, file := range p.opened {
		_ = file.Close()
	}
}

func (p *plan) applied(name observe.ControlName, mechanism string, limit float64) {
	p.controls[name] = observe.Control{Enforced: true, Mechanism: mechanism, Limit: limit}
}

func (p *plan) isolate() {
	p.Call("create a cgroup namespace", unix.SYS_UNSHARE, unix.CLONE_NEWCGROUP)
	p.Call("set the host name", unix.SYS_SETHOSTNAME, guest.Hostname, len(guest.Hostname))
	p.Call("clear the domain name", unix.SYS_SETDOMAINNAME, "", 0)
	p.applied(observe.Namespaces, "user, mount, pid, network, ipc, uts, cgroup", 0)

	loopbackUp := &struct {
		name  [unix.IFNAMSIZ]byte
		flags [12]uint16
	}{[unix.IFNAMSIZ]byte{'l', 'o'}, [12]uint16{unix.IFF_UP}}
	socket := p.Call("start the loopback device", unix.SYS_SOCKET, unix.AF_UNIX, unix.SOCK_DGRAM)
	p.Call("start the loopback device", unix.SYS_IOCTL, socket, unix.SIOCSIFFLAGS, loopbackUp)
	p.applied(observe.Network, "a network namespace with only its own loopback", 0)
}

func (p *plan) dropPrivileges() {
	// A newer kernel may have more capabilities than this program has heard of.
	for capability := range 64 {
		p.Call("drop capabilities", unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability).Tolerate(unix.EINVAL)
	}
	p.Call("drop capabilities", unix.SYS_CAPSET,
		&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, new([2]unix.CapUserData))
	p.applied(observe.Capabilities, "every set is empty", 0)
	p.Call("forbid new privileges", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	p.applied(observe.NoNewPrivileges, "no_new_privs", 0)
}

// filters holds the few that there are, by their options. The kernel only reads them.
var filters sync.Map

func filterFor(options seccomp.Options) (*unix.SockFprog, error) {
	if known, ok := filters.Load(options); ok {
		return known.(*unix.SockFprog), nil
	}
	filter, err := seccomp.Filter(options)
	if err == nil {
		filters.Store(options, filter)
	}
	return filter, err
}

func (p *plan) filterSyscalls() error {
	options := seccomp.Options{PinnedToCPUs: p.pinned, NoUnixSockets: guest.MayHoldSockets(p.job.Mounts)}
	filter, err := filterFor(options)
	// SPEC_ALLOW keeps kernels before 5.16 from slowing the guest to protect its own memory.
	p.Call("install the seccomp filter", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, filter)
	p.applied(observe.Syscalls, "a seccomp allow-list", 0)
	if options.NoUnixSockets {
		p.applied(observe.Syscalls, "a seccomp allow-list, with no Unix sockets, since a grant may hold one of the host's", 0)
	}
	return err
}
