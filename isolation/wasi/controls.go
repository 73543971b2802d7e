package wasi

import (
	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/wasi/internal/confine"
	"github.com/capbroker/capbroker/isolation/wasi/internal/worker"
	"github.com/capbroker/capbroker/observe"
)

// bounds gives the controls that follow from the limits alone, so that a job can
// be refused before a worker is started.
func bounds(limits authority.Limits) observe.Controls {
	cpu := observe.Control{Enforced: true, Mechanism: "a module has one thread", Limit: 1}
	if limits.CPUs < 1 {
		cpu = observe.Control{Mechanism: "a module's one thread cannot be held below one CPU"}
	}
	return observe.Controls{
		observe.CPU:      cpu,
		observe.Pids:     {Enforced: true, Mechanism: "WASI cannot start a process", Limit: 1},
		observe.Scratch:  {Enforced: true, Mechanism: "there is no scratch space"},
		observe.Deadline: {Enforced: true, Mechanism: "the worker process ends itself, or is killed", Limit: float64(limits.TimeoutMillis)},
		observe.Memory: {
			Enforced:  true,
			Mechanism: "memory.grow is refused; tables and call stacks are sampled",
			Limit:     float64(worker.LinearLimit(limits.MemoryBytes)),
		},
	}
}

// describe gives no controls for a guest that never started.
func describe(job *isolation.Job, applied *confine.Applied) observe.Controls {
	if applied == nil {
		return nil
	}
	files, wall := "WASI with no preopened folder", "seccomp"
	if len(job.Mounts) > 0 {
		files, wall = "WASI preopens confined by os.Root", "Landlock"
	}
	controls := bounds(job.Limits)
	controls[observe.Environment] = observe.Control{Enforced: true, Mechanism: "a fresh worker process"}
	controls[observe.Filesystem] = backed(files, wall, applied.Files)
	controls[observe.Network] = backed("WASI with no socket", "seccomp", applied.Syscalls)
	controls[observe.Syscalls] = attempted("seccomp allow-list on the worker", applied.Syscalls)
	controls[observe.NoNewPrivileges] = attempted("no_new_privs on the worker", applied.NoNewPrivileges)
	return controls
}

// backed describes what WASI enforces, with the wall behind it if that went up.
func backed(mechanism, wall, failure string) observe.Control {
	if failure != "" {
		return observe.Control{Enforced: true, Mechanism: mechanism + "; no " + wall + ": " + failure}
	}
	return observe.Control{Enforced: true, Mechanism: mechanism + ", and " + wall}
}

func attempted(mechanism, failure string) observe.Control {
	if failure != "" {
		return observe.Control{Mechanism: failure}
	}
	return observe.Control{Enforced: true, Mechanism: mechanism}
}
