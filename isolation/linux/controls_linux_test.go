package linux

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/linux/internal/spawn"
	"github.com/capbroker/capbroker/observe"
)

// proof shows from inside a guest whether a control holds, and can switch it off.
type proof struct {
	name    string
	control observe.ControlName
	holds   func(x *trial) bool
	off     func(x *trial)
}

func omitting(stages ...string) func(*trial) { return func(x *trial) { x.omit(stages...) } }

func weakening(weaken func(*spawn.Spec)) func(*trial) { return func(x *trial) { x.weaken = weaken } }

func statusHas(lines ...string) func(*trial) bool {
	return func(x *trial) bool {
		status := strings.Split(x.says("read", "/proc/self/status"), "\n")
		return !slices.ContainsFunc(lines, func(line string) bool { return !slices.Contains(status, line) })
	}
}

func callRefused(message string, words ...any) func(*trial) bool {
	return func(x *trial) bool {
		return x.refused(message, append([]string{"syscall"}, strings.Fields(fmt.Sprintln(words...))...)...)
	}
}

const filterStage = "install the seccomp filter"

var proofs = []proof{
	{"no route to the host", observe.Network, func(x *trial) bool {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(x.t, err)
		defer listener.Close()
		return x.refused("connection refused", "dial", listener.Addr().String())
	}, weakening(func(spec *spawn.Spec) {
		spec.Namespaces &^= unix.CLONE_NEWNET
		spec.Setup.Omit("start the loopback device")
	})},

	{"read-only root", observe.Filesystem, func(x *trial) bool {
		return x.refused("read-only file system", "write", "/bin/new", "x")
	}, omitting("make the root read-only")},

	{"no host files", observe.Filesystem, func(x *trial) bool {
		return x.refused("no such file", "ls", "/usr")
	}, func(x *trial) {
		x.omit("pivot to the root", "detach the host's tree", "enter the working folder")
		x.Env = append(x.Env, "PATH=bin")
	}},

	{"capped scratch", observe.Scratch, func(x *trial) bool {
		x.Limits.ScratchBytes /= 64
		return x.refused("no space left", "fill", "/tmp/f", "8000000") && x.refused("no space left", "fill", "/dev/shm/f", "8000000")
	}, func(x *trial) { x.Limits.ScratchBytes *= 64 }},

	{"not root, inside or out", observe.Identity, func(x *trial) bool {
		return !slices.Contains(strings.Fields(x.says("read", "/proc/self/uid_map")+" "+x.says("read", "/proc/self/gid_map")), "0")
	}, weakening(func(spec *spawn.Spec) {
		spec.IDs = spawn.IDMap{HostUID: os.Geteuid(), HostGID: os.Getegid()}
		spec.Setup.Omit("become the guest")
	})},

	{"no capabilities", observe.Capabilities, statusHas(
		"CapInh:\t0000000000000000", "CapPrm:\t0000000000000000", "CapEff:\t0000000000000000",
		"CapBnd:\t0000000000000000", "CapAmb:\t0000000000000000",
	), omitting("drop capabilities")},

	{"no new privileges", observe.NoNewPrivileges, statusHas("NoNewPrivs:\t1"), omitting("forbid new privileges", filterStage)},

	{"an unlisted call", observe.Syscalls, callRefused(unix.ENOSYS.Error(), unix.SYS_PERSONALITY, 0xffffffff), omitting(filterStage)},

	{"no set-id files", observe.Syscalls, func(x *trial) bool {
		return x.refused("not permitted", "chmod", "/tmp", "0o4755")
	}, omitting(filterStage)},

	{"fresh namespaces", observe.Namespaces, func(x *trial) bool {
		return !slices.ContainsFunc([]string{"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"}, func(kind string) bool {
			ours, err := os.Readlink("/proc/self/ns/" + kind)
			must(x.t, err)
			return x.says("readlink", "/proc/self/ns/"+kind) == ours
		})
	}, weakening(func(spec *spawn.Spec) { spec.Namespaces &^= unix.CLONE_NEWIPC })},

	{"no inherited variables", observe.Environment, func(x *trial) bool {
		return x.says("env") == "GOMAXPROCS=1\nPATH="+defaultPath+"\nHOME=/tmp"
	}, func(x *trial) { x.Env = append(x.Env, "LEAKED=1") }},

	{"no inherited descriptors", observe.Environment, func(x *trial) bool {
		leaky, err := unix.FcntlInt(2, unix.F_DUPFD, 200)
		must(x.t, err)
		defer unix.Close(leaky)
		return x.refused("bad file descriptor", "syscall", fmt.Sprint(unix.SYS_FCNTL), fmt.Sprint(leaky), fmt.Sprint(unix.F_GETFL)) &&
			x.refused("no such file", "readlink", "/proc/self/fd/9")
	}, weakening(func(spec *spawn.Spec) { spec.Files = append(spec.Files, slices.Repeat(spec.Files[:1], 7)...) })},

	{"memory", observe.Memory, func(x *trial) bool {
		x.Limits.MemoryBytes /= 16
		return x.guest("hog", "100000000", "1000").Ending == isolation.OutOfMemory
	}, func(x *trial) { x.Limits.MemoryBytes *= 16 }},

	{"processes", observe.Pids, func(x *trial) bool {
		x.Limits.Pids /= 4
		return !x.guest("spawn", "20").ok()
	}, func(x *trial) { x.Limits.Pids *= 16 }},

	{"deadline", observe.Deadline, func(x *trial) bool {
		x.Limits.TimeoutMillis /= 600
		return x.guest("hog", "1", "1000").Ending == isolation.TimedOut
	}, func(x *trial) { x.Limits.TimeoutMillis *= 600 }},
}

func TestEachControlHoldsAndItsProofFailsWithoutIt(t *testing.T) {
	for _, p := range proofs {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			x := newTrial(t)
			if _, reported := x.guest("exit", "0").Controls[p.control]; !reported {
				t.Errorf("the result does not mention %s", p.control)
			}
			if !p.holds(x) {
				t.Error("the control does not hold")
			}
			x = newTrial(t)
			if p.off(x); p.holds(x) {
				t.Error("the proof passes with the control off")
			}
		})
	}
}

func TestLimitsHoldWithoutCgroups(t *testing.T) {
	for _, p := range proofs {
		if p.control == observe.Memory || p.control == observe.Pids {
			x := newTrial(t)
			if x.withoutCgroups(); !p.holds(x) {
				t.Errorf("%s does not hold", p.name)
			}
		}
	}
}

func TestCPULimit(t *testing.T) {
	x := newTrial(t)
	if !strings.HasPrefix(x.guest("exit", "0").Controls[observe.CPU].Mechanism, "cgroup") {
		provePinned(x)
		return
	}
	// Load on the machine can only lower the guest's share, so this bound is safe.
	x.Limits.CPUs = 0.05
	usage := x.guest("spin", "1000").Usage
	if share := float64(usage.CPUMicros) / float64(usage.WallMicros); share > 0.1 {
		t.Errorf("the guest used %.2f of a CPU", share)
	}
	x = newTrial(t)
	x.withoutCgroups()
	provePinned(x)
}

func provePinned(x *trial) {
	_, rest, _ := strings.Cut(x.says("read", "/proc/self/status"), "Cpus_allowed_list:")
	if cpus := strings.Fields(rest)[0]; strings.ContainsAny(cpus, "-,") {
		x.t.Errorf("the guest may use CPUs %s", cpus)
	}
	if !callRefused(unix.ENOSYS.Error(), unix.SYS_SCHED_SETAFFINITY)(x) {
		x.t.Error("the guest can unpin itself")
	}
}

func TestInitIsOutOfReach(t *testing.T) {
	x := newTrial(t)
	// Init shares the broker's memory.
	for _, file := range []string{"mem", "environ", "cmdline", "maps", "status", "root/bin/guest"} {
		if x.guest("read", "/proc/1/"+file).ok() {
			t.Errorf("the guest read /proc/1/%s", file)
		}
	}
	for _, call := range []int{unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD} {
		if !callRefused(unix.ENOSYS.Error(), call)(x) {
			t.Errorf("system call %d is allowed", call)
		}
	}
	for _, signal := range []unix.Signal{unix.SIGKILL, unix.SIGSTOP, unix.SIGSEGV, unix.SIGURG} {
		result := x.guest("syscall", fmt.Sprint(unix.SYS_KILL), "1", fmt.Sprint(int(signal)))
		equal(t, "the ending after signalling init", result.Ending, isolation.Exited)
	}
}

func TestFilterAnswers(t *testing.T) {
	x := newTrial(t)
	for name, holds := range map[string]func(*trial) bool{
		"clone3 is absent, so glibc falls back": callRefused(unix.ENOSYS.Error(), unix.SYS_CLONE3),
		"no new user namespace":                 callRefused("not permitted", unix.SYS_UNSHARE, unix.CLONE_NEWUSER),
		"no socket to the hypervisor":           callRefused("not supported", unix.SYS_SOCKET, unix.AF_VSOCK, unix.SOCK_STREAM),
		"no io_uring":                           callRefused(unix.ENOSYS.Error(), unix.SYS_IO_URING_SETUP),
		"no keyring":                            callRefused(unix.ENOSYS.Error(), unix.SYS_KEYCTL),
	} {
		if !holds(x) {
			t.Error(name)
		}
	}
}
