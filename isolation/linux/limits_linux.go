package linux

import (
	"math/rand/v2"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/linux/internal/cgroup"
	"github.com/capbroker/capbroker/observe"
)

// limit applies each limit through its cgroup, or else by the best means left.
func (p *plan) limit(group *cgroup.Group) error {
	limits := p.job.Limits
	for _, tasks := range group.Tasks {
		p.Call("join the cgroup", unix.SYS_WRITE, tasks.Fd(), "0", 1)
	}
	p.lowerRlimit(unix.RLIMIT_CORE, 0)
	p.lowerRlimit(unix.RLIMIT_NOFILE, guest.MostOpenFiles)

	p.applied(observe.Memory, group.Mechanism(), float64(limits.MemoryBytes))
	p.applied(observe.Pids, group.Mechanism(), float64(limits.Pids))
	p.applied(observe.CPU, group.Mechanism(), limits.CPUs)
	if !group.Has(cgroup.Memory) {
		p.controls[observe.Memory] = observe.Control{Mechanism: sampledMemory, Limit: float64(limits.MemoryBytes)}
	}
	if !group.Has(cgroup.Pids) {
		p.limitProcesses()
	}
	if !group.Has(cgroup.CPU) {
		p.pinToCPUs()
	}

	for _, name := range p.job.Required {
		if held := p.controls[name]; !held.Enforced {
			return fault.New(fault.Backend, "cannot enforce the %s limit: this user has no %s cgroup", name, name).
				WithHint("run cap under `systemd-run --user --scope -p Delegate=yes` or as root, or leave the limit at its default")
		}
	}
	return nil
}

func (p *plan) lowerRlimit(resource int, most uint64) {
	var current unix.Rlimit
	_ = unix.Getrlimit(resource, &current)
	most = min(most, current.Max)
	p.Call("set resource limits", unix.SYS_PRLIMIT64, 0, resource, &unix.Rlimit{Cur: most, Max: most})
}

// limitProcesses relies on the count being kept for each user namespace.
func (p *plan) limitProcesses() {
	most := uint64(p.job.Limits.Pids)
	if !asRoot() {
		most++ // init has the guest's uid, so it counts
	}
	p.lowerRlimit(unix.RLIMIT_NPROC, most)
	p.applied(observe.Pids, "RLIMIT_NPROC", float64(p.job.Limits.Pids))
}

// pinToCPUs can only hold a guest to whole CPUs.
func (p *plan) pinToCPUs() {
	var available, chosen unix.CPUSet
	_ = unix.SchedGetaffinity(0, &available)
	var cpus []int
	for cpu := 0; len(cpus) < available.Count(); cpu++ {
		if available.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	// Guests that run at once should not all get the same ones.
	rand.Shuffle(len(cpus), func(i, j int) { cpus[i], cpus[j] = cpus[j], cpus[i] })
	cpus = cpus[:min(len(cpus), max(1, int(p.job.Limits.CPUs)))]
	for _, cpu := range cpus {
		chosen.Set(cpu)
	}
	p.Call("pin to CPUs", unix.SYS_SCHED_SETAFFINITY, 0, unsafe.Sizeof(chosen), &chosen)
	p.pinned = true
	p.controls[observe.CPU] = observe.Control{Enforced: p.job.Limits.CPUs >= 1, Mechanism: "a fixed CPU affinity", Limit: float64(len(cpus))}
}
