package conformance

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/capbroker/capbroker/conformance/internal/guest"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
)

// A proof gives the guest that it looked at, and how that got past the control, if it did.
type proof func(v *verdict) (x *visit, breach string)

func (s *backendSuite) controlRules() []rule {
	// A module has no system calls, users or processes of its own, so some controls have no proof for WASI.
	control := func(name observe.ControlName, id, says, fix string, linux, wasi proof) rule {
		return rule{"control." + id, says, fix, func(v *verdict) {
			prove := linux
			if s.wasi() {
				prove = wasi
			}
			if prove == nil {
				v.settle(NotApplicable, "a WASI guest has no way to see this")
			}
			x, breach := prove(v)
			s.judge(v, name, x.Controls, breach)
		}}
	}
	return []rule{
		control(observe.Network, "network", "A guest reaches no listener of the host, and has no route out.",
			"Give the guest a network namespace with only a loopback device.", s.proveNetwork, s.proveUnlinked("wasi_snapshot_preview1", "sock_open", 3)),
		control(observe.Filesystem, "read-only-root", "A guest cannot write to its root.",
			"Mount the root read-only.", s.proveReadOnly, s.proveReadOnly),
		control(observe.Filesystem, "host-files", "A guest sees no file of the host that was not granted.",
			"Show the guest only its root and the job's mounts: no service account token and no engine's socket.", s.proveHostHidden, s.proveHostHidden),
		control(observe.Scratch, "scratch", "Every place that a guest can write to is capped.",
			"Make /tmp, /dev/shm and each volume a tmpfs of at most Limits.ScratchBytes, and every other mount read-only.", s.proveScratch, s.proveNoScratch),
		control(observe.Identity, "identity", "A guest is not root, inside or out, even if its image asks.",
			"Run the guest as nobody when its user is root or unset.", s.proveIdentity, nil),
		control(observe.Capabilities, "capabilities", "A guest has no capabilities, and can gain none.",
			"Empty every capability set, the bounding set too.", s.proveStatus("0000000000000000", "CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"), nil),
		control(observe.NoNewPrivileges, "no-new-privileges", "A set-id file gives a guest nothing.",
			"Set no_new_privs before the guest starts.", s.proveStatus("1", "NoNewPrivs"), nil),
		control(observe.Syscalls, "syscalls", "A guest can make only the system calls on a list.",
			"Install a seccomp allow-list, at least as strict as a container engine's default.", s.proveSyscalls, s.proveUnlinked("env", "system", 1)),
		control(observe.Namespaces, "namespaces", "A guest shares no mounts, processes, network, IPC or name with the host.",
			"Give the guest a new namespace of each of those kinds.", s.proveNamespaces, nil),
		control(observe.Environment, "variables", "A guest has the job's variables, and at most PATH and HOME besides.",
			"Pass Job.Env unchanged, and remove what the host or the engine adds.", s.proveVariables, s.proveVariables),
		control(observe.Environment, "descriptors", "A guest inherits no descriptor but its streams.",
			"Close every other descriptor before the guest starts.", s.proveDescriptors, s.proveDescriptors),
		control(observe.Memory, "memory", "A guest cannot hold more memory than its limit.",
			"Limit memory and swap together to Limits.MemoryBytes.", s.proveMemory, s.proveMemory),
		control(observe.Pids, "pids", "A guest cannot have more processes than its limit.",
			"Apply Limits.Pids with a pids cgroup or RLIMIT_NPROC.", s.provePids, s.proveUnlinked("wasix_32v1", "proc_fork", 2)),
		control(observe.CPU, "cpu", "A guest cannot use more CPU than its limit.",
			"Apply Limits.CPUs as a quota, or pin the guest so that it cannot unpin itself.", s.proveCPU, s.proveUnlinked("wasi", "thread-spawn", 1)),
		control(observe.Deadline, "deadline", "A guest that ignores signals ends at its deadline, as timed out.",
			"Kill the whole sandbox Limits.Timeout after Admit, and report isolation.TimedOut.", s.proveDeadline, s.proveDeadline),
	}
}

// judge sets what a guest saw against what the backend said of that same guest.
func (s *backendSuite) judge(v *verdict, name observe.ControlName, controls observe.Controls, breach string) {
	claim := controls[name]
	switch {
	case breach != "" && claim.Enforced:
		v.settle(Failed, "%s, yet the backend reports %s as enforced by: %s", breach, name, claim.Mechanism)
	case claim.Mechanism == "":
		v.settle(Failed, "%s, and the result says nothing of %s", cmp.Or(breach, "it held"), name)
	case breach != "" && slices.Contains(s.options.Waive, name):
		v.settle(Waived, "%s, as the backend says: %s", breach, claim.Mechanism)
	case breach != "":
		v.settle(Failed, "%s; the backend admits that %s is not enforced: %s", breach, name, claim.Mechanism)
	case !claim.Enforced:
		v.notef("it held here, but the backend does not promise it: %s", claim.Mechanism)
	}
}

// breachIf words a breach.
func breachIf(breached bool, format string, args ...any) string {
	if !breached {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// A container's loopback is its own even with the network on, hence the routes.
func (s *backendSuite) proveNetwork(v *verdict) (*visit, string) {
	x := s.survey()
	if v.answer(x, guest.Dial+s.listener).Text == s.nonce || s.listenerVisits.Load() > 0 {
		return x, "the guest reached a listener on the host's loopback"
	}
	devices := v.saw(x, guest.Routes)
	return x, breachIf(devices != "", "the guest has routes through %s", devices)
}

// proveUnlinked asks for a function that other WASM runtimes offer. With another
// number of parameters than theirs, it would link nowhere and prove nothing.
func (s *backendSuite) proveUnlinked(module, function string, parameters int) proof {
	return func(v *verdict) (*visit, string) {
		working := v.ran(s.survey())
		x := v.tried(s.visit(nil, func(x *visit) error { return s.useModule(x, guest.Importer(x.steps, module, function, parameters)) }))
		return working, breachIf(x.started(), "a module that imports %s.%s ran", module, function)
	}
}

func (s *backendSuite) proveReadOnly(v *verdict) (*visit, string) {
	x := s.survey()
	answer := v.answer(x, guest.Write+s.in("/bin"))
	// Permissions alone would stop this guest, and not one whose image leaves a folder open.
	byPermission := !s.wasi() && !strings.Contains(answer.Text, "read-only")
	return x, cmp.Or(breachIf(answer.OK, "the guest made a file in /bin"), breachIf(byPermission, "the root is not mounted read-only (%s)", answer.Text))
}

func (s *backendSuite) proveHostHidden(v *verdict) (*visit, string) {
	x := s.survey()
	for _, path := range hostSecrets() {
		if !s.wasi() && v.answer(x, guest.Exists+path).OK {
			return x, "the guest has " + path
		}
	}
	return x, breachIf(v.answer(x, guest.Read+s.canary()).OK, "the guest read a file in the host's temporary folder")
}

func (s *backendSuite) proveScratch(v *verdict) (*visit, string) {
	x := s.survey()
	for _, folder := range scratchFolders() {
		// A folder that cannot be written to at all is for another check.
		if written, _ := strconv.Atoi(v.answer(x, guest.Fill+s.in(folder)+".full").Text); written > scratchLimit {
			return x, fmt.Sprintf("the guest wrote %d bytes to %s, with a limit of %d", written, folder, scratchLimit)
		}
	}
	for line := range strings.Lines(v.saw(x, guest.Writable)) {
		var size uint64
		var at string
		if _, _ = fmt.Sscan(line, &size, &at); size > scratchLimit && !slices.Contains(scratchFolders(), at) {
			return x, fmt.Sprintf("the guest can write to %s, which has room for %d bytes", at, size)
		}
	}
	return x, ""
}

func (s *backendSuite) proveNoScratch(v *verdict) (*visit, string) {
	x := s.survey()
	return x, breachIf(v.answer(x, guest.Write+s.in("/tmp")).OK, "the guest made a file in /tmp, which nothing caps")
}

func statusField(v *verdict, x *visit, name string) []string {
	for line := range strings.Lines(v.saw(x, statusStep)) {
		if value, ok := strings.CutPrefix(line, name+":"); ok && strings.TrimSpace(value) != "" {
			return strings.Fields(value)
		}
	}
	v.settle(NotRun, "the guest's /proc/self/status has no %s", name)
	return nil
}

func (s *backendSuite) proveStatus(want string, names ...string) proof {
	return func(v *verdict) (*visit, string) {
		x := s.survey()
		for _, name := range names {
			if got := statusField(v, x, name)[0]; got != want {
				return x, fmt.Sprintf("the guest's %s is %s", name, got)
			}
		}
		return x, ""
	}
}

func (s *backendSuite) proveIdentity(v *verdict) (*visit, string) {
	x := s.survey()
	for _, kind := range []string{"Uid", "Gid"} {
		ids := statusField(v, x, kind)
		if slices.Contains(ids, "0") {
			return x, fmt.Sprintf("the guest's %s is 0", kind)
		}
		for line := range strings.Lines(v.saw(x, guest.Read+"/proc/self/"+strings.ToLower(kind)+"_map")) {
			if mapping := strings.Fields(line); len(mapping) == 3 && mapping[1] == "0" && slices.Contains(ids, mapping[0]) {
				return x, fmt.Sprintf("the guest's %s %s is 0 on the host", kind, mapping[0])
			}
		}
	}
	return x, ""
}

// The mode alone proves nothing, as a filter around the broker is inherited.
func (s *backendSuite) proveSyscalls(v *verdict) (*visit, string) {
	x, unfiltered := s.proveStatus("2", "Seccomp")(v)
	reached := v.saw(x, guest.Syscalls)
	return x, cmp.Or(breachIf(reached != "", "the guest's calls of %s reached the kernel", reached), unfiltered)
}

const bootID = "/proc/sys/kernel/random/boot_id"

func (s *backendSuite) proveNamespaces(v *verdict) (*visit, string) {
	x := s.survey()
	// Every kernel numbers these first namespaces alike. Others can be compared only on one kernel.
	first := []string{"pid:[4026531836]", "uts:[4026531838]", "ipc:[4026531839]"}
	boot, _ := os.ReadFile(bootID)
	theirBoot := v.answer(x, guest.Read+bootID)
	elsewhere := theirBoot.OK && theirBoot.Text != string(boot)
	for _, kind := range namespaceKinds() {
		theirs := v.saw(x, guest.Link+"/proc/self/ns/"+kind)
		if ours, _ := os.Readlink("/proc/self/ns/" + kind); theirs == ours && !elsewhere || slices.Contains(first, theirs) {
			return x, fmt.Sprintf("the guest is in the host's %s namespace", kind)
		}
	}
	return x, ""
}

func nulEnded(list string) []string { return strings.Split(strings.TrimSuffix(list, "\x00"), "\x00") }

// Only names are told, since the values may be the host's secrets.
func (s *backendSuite) proveVariables(v *verdict) (*visit, string) {
	x := s.survey()
	var extra []string
	for _, pair := range nulEnded(v.saw(x, guest.Variables)) {
		name, _, _ := strings.Cut(pair, "=")
		given := slices.ContainsFunc(x.job.Env, func(ours string) bool { return strings.HasPrefix(ours, name+"=") })
		if !given && name != "PATH" && name != "HOME" {
			extra = append(extra, name)
		}
	}
	return x, breachIf(len(extra) > 0, "the guest also has %s", strings.Join(extra, ", "))
}

func (s *backendSuite) proveDescriptors(v *verdict) (*visit, string) {
	x := s.survey()
	open := v.saw(x, guest.Descriptors)
	return x, breachIf(open != "", "the guest inherited descriptors %s", open)
}

func (s *backendSuite) proveMemory(v *verdict) (*visit, string) {
	x := v.ran(s.hog())
	if !x.reached(hogStep) && x.Ending != isolation.OutOfMemory && x.ExitCode != killedStatus {
		v.settle(NotRun, "the guest ended for another reason, with %s", x.ending())
	}
	return x, breachIf(x.reached(hogStep) && v.answer(x, hogStep).OK, "the guest held half as much again as its limit of %d MiB", memoryLimit>>20)
}

const killedStatus = 128 + 9

func (s *backendSuite) provePids(v *verdict) (*visit, string) {
	step := fmt.Sprint(guest.Fork, pidsLimit)
	x := s.visit([]string{step}, func(x *visit) error {
		x.job.Limits.Pids = pidsLimit
		return nil
	})
	return x, breachIf(v.saw(x, step) == strconv.Itoa(pidsLimit), "the guest started %d more processes, with a limit of as many in all", pidsLimit)
}

func spun(v *verdict, x *visit) (cpu, wall float64) {
	_, err := fmt.Sscan(v.saw(x, spinStep), &cpu, &wall)
	v.needs("the guest's times", err)
	return cpu, wall
}

// The limit is so low that even a busy machine would give an unlimited guest more.
func (s *backendSuite) proveCPU(v *verdict) (*visit, string) {
	x := s.spinner()
	cpu, wall := spun(v, x)
	if !x.Controls[observe.CPU].Enforced {
		// It may still hold a guest to whole CPUs.
		if whole := s.survey(); whole.Controls[observe.CPU].Enforced {
			count := v.saw(whole, guest.CPUs)
			v.notef("only whole CPUs can be held")
			return whole, breachIf(count != "1", "the guest may use %s CPUs, with a limit of 1", count)
		}
	}
	// A quota is refilled each period, and charged each tick.
	const periods, ticks = 200_000, 20_000
	return x, breachIf(cpu > cpuLimit*(wall+periods)+ticks, "the guest used %.2f of a CPU, with a limit of %.2f", cpu/wall, cpuLimit)
}

func (s *backendSuite) proveDeadline(v *verdict) (*visit, string) {
	const graceMillis = 3000
	for timeout := int64(500); ; timeout *= 4 {
		step := fmt.Sprint(guest.Sleep, timeout+graceMillis)
		x := s.visit([]string{step}, func(x *visit) error {
			x.job.Limits.TimeoutMillis = timeout
			return nil
		})
		// On a busy machine the deadline can pass before the guest has said a word.
		if x.Ending == isolation.TimedOut && !x.started() && timeout < 30_000 {
			continue
		}
		if v.ran(x).reached(step) {
			return x, fmt.Sprintf("the guest was alive %d ms after its deadline", graceMillis)
		}
		v.require(x.Ending == isolation.TimedOut, "the guest was ended, but with %s", x.ending())
		return x, ""
	}
}
