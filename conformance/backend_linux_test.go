package conformance_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/linux"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// Each backend's own tests switch its controls off. These break the rest of the contract.

// broken is the Linux backend, with a change to a copy of each job, and to what comes of it.
type broken struct {
	*linux.Backend
	before func(*isolation.Job) error
	after  func(*isolation.Result, *error)
	drains bool
}

// drain reads on after its reader has gone, and in the end gives up on the guest.
type drain struct {
	to     io.Writer
	lost   int
	giveUp func()
}

func (d *drain) Write(p []byte) (int, error) {
	if _, err := d.to.Write(p); err != nil {
		if d.lost += len(p); d.lost > 8<<20 {
			d.giveUp()
		}
	}
	return len(p), nil
}

func (b broken) Run(ctx context.Context, job *isolation.Job) (result isolation.Result, err error) {
	if b.drains {
		var giveUp func()
		ctx, giveUp = context.WithCancel(ctx)
		defer giveUp()
		job.Stdout = &drain{to: job.Stdout, giveUp: giveUp}
	}
	if b.before != nil {
		given := job
		job = new(*job)
		job.Admit = func() error {
			err := given.Admit()
			job.Argv, job.Input, job.Reply = given.Argv, given.Input, given.Reply
			return err
		}
		if err := b.before(job); err != nil {
			return result, err
		}
	}
	if result, err = b.Backend.Run(ctx, job); b.after != nil {
		b.after(&result, &err)
	}
	return result, err
}

func (b broken) suite(t *testing.T, options conformance.BackendOptions) *conformance.Report {
	b.Backend = linux.New()
	defer b.Close()
	return conformance.RunBackend(t.Context(), registry.Backend{Name: "broken", Kind: workload.Linux, Backend: b}, options)
}

func changing(change func(*isolation.Job)) broken {
	return broken{before: func(job *isolation.Job) error { change(job); return nil }}
}

func misreporting(change func(*isolation.Result)) broken {
	return broken{after: func(result *isolation.Result, _ *error) { change(result) }}
}

func refusingMounts(err error) broken {
	return broken{before: func(job *isolation.Job) error {
		if len(job.Mounts) > 0 {
			return err
		}
		return nil
	}}
}

// terminal rewrites line ends, as a pseudo-terminal does.
type terminal struct{ io.Writer }

func (t terminal) Write(p []byte) (int, error) {
	_, err := t.Writer.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n")))
	return len(p), err
}

func withMounts(change func(*authority.Mount)) broken {
	return changing(func(job *isolation.Job) {
		job.Mounts = slices.Clone(job.Mounts)
		for i := range job.Mounts {
			change(&job.Mounts[i])
		}
	})
}

func TestEachBrokenBackendFailsItsCheck(t *testing.T) {
	t.Parallel()
	home, shared := rig.TempDir(t), rig.TempDir(t)
	type row struct {
		name, check string
		broken
	}
	atOnce(t, []row{
		{"a terminal", "run.streams", changing(func(job *isolation.Job) { job.Stderr = terminal{job.Stderr} })},
		{"no stdin", "run.streams", changing(func(job *isolation.Job) { job.Stdin = nil })},
		{"expanded variables", "run.words", changing(func(job *isolation.Job) {
			job.Env = strings.Split(strings.ReplaceAll(strings.Join(job.Env, "\x00"), "$$", "$"), "\x00")
		})},
		{"no volumes", "run.folders", changing(func(job *isolation.Job) { job.Workload.Volumes = nil })},
		{"no call", "run.call", changing(func(job *isolation.Job) { job.Workload.Convention = workload.Command })},
		{"a /tmp that is kept", "run.fresh", changing(func(job *isolation.Job) {
			job.Mounts = []authority.Mount{{Host: shared, Guest: "/tmp", Writable: true}}
		})},
		{"output that is drained", "run.closed-reader", broken{drains: true}},
		{"a process that is left", "ending.descendants", broken{before: func(job *isolation.Job) error {
			stray := exec.Command(filepath.Join(job.Root, "bin", job.Argv[0]))
			stray.Args = []string{job.Argv[0], job.Argv[1], "stdin"}
			stdin, err := stray.StdinPipe()
			if err == nil {
				err = stray.Start()
				t.Cleanup(func() { _, _ = stdin.Close(), stray.Wait() })
			}
			return err
		}}},
		{"an untyped error", "run.no-such-command", broken{after: func(_ *isolation.Result, err *error) {
			if *err != nil {
				*err = errors.New("exec failed")
			}
		}}},
		{"a job that is read early", "admit.late", broken{before: func(job *isolation.Job) error {
			admit, early := job.Admit, job.Argv
			job.Admit = func() error { err := admit(); job.Argv = early; return err }
			return nil
		}}},
		{"no wait for admission", "admit.refused", changing(func(job *isolation.Job) { job.Admit = func() error { return nil } })},
		{"137 taken for a kill", "ending.exit", misreporting(func(r *isolation.Result) { r.Ending = isolation.OutOfMemory })},
		{"a crash taken for success", "ending.crash", misreporting(func(r *isolation.Result) { r.Ending, r.ExitCode = isolation.Exited, 0 })},
		{"memory taken for a signal", "ending.out-of-memory", misreporting(func(r *isolation.Result) { r.Ending = isolation.Signalled })},
		{"cancellation taken for a timeout", "ending.cancelled", misreporting(func(r *isolation.Result) { r.Ending = isolation.TimedOut })},
		{"a control left out", "control.network", misreporting(func(r *isolation.Result) { delete(r.Controls, observe.Network) })},
		{"a limit that is not the job's", "report.limits", changing(func(job *isolation.Job) { job.Limits.Pids++ })},
		{"a required limit that is dropped", "report.required", misreporting(unenforced(observe.Pids))},
		{"a probe that promises more", "report.probe", misreporting(unenforced(observe.Pids))},
		{"invented usage", "report.usage", misreporting(func(r *isolation.Result) { r.Usage.WallMicros = 1 })},
		{"mounts that are dropped", "grant.read", changing(func(job *isolation.Job) { job.Mounts = nil })},
		{"mounts that are all writable", "grant.read", withMounts(func(m *authority.Mount) { m.Writable = true })},
		{"mounts that are all read-only", "grant.write", withMounts(func(m *authority.Mount) { m.Writable = false })},
		{"a mount's neighbours", "grant.confined", changing(func(job *isolation.Job) {
			if len(job.Mounts) > 0 {
				job.Mounts = append(job.Mounts, authority.Mount{Host: job.Mounts[0].Host + "/../beside", Guest: "/beside"})
			}
		})},
		{"a refusal with no name", "grant.write", refusingMounts(fault.New(fault.Unsupported, "no"))},
		{"no proxy", "grant.network", changing(func(job *isolation.Job) { job.Proxy = nil })},
	}, func(r row) string { return r.name }, func(t *testing.T, r row) {
		fails(t, r.suite(t, conformance.BackendOptions{Home: home, Only: []string{r.check}}), r.check)
	})

	mountless := refusingMounts(fault.New(fault.Unsupported, "this backend has no --mount")).suite(t, conformance.BackendOptions{Home: home, Only: []string{"grant", "admit.refused"}})
	if mountless.Test(t); mountless.Check("grant.confined").Status != conformance.NotApplicable {
		t.Error("with no mount to look beside, grant.confined has a result")
	}

	// A waiver covers what a backend admits to, and never what it lies about.
	lying := changing(func(job *isolation.Job) { job.Limits.Pids *= 2 })
	honest, waiver := lying, conformance.BackendOptions{Home: home, Only: []string{"control.pids"}, Waive: []observe.ControlName{observe.Pids}}
	honest.after = misreporting(unenforced(observe.Pids)).after
	if report := honest.suite(t, waiver); report.Check("control.pids").Status != conformance.Waived {
		t.Error(report.Text())
	}
	fails(t, lying.suite(t, waiver), "control.pids")
	waiver.Waive = nil
	fails(t, honest.suite(t, waiver), "control.pids")

	dead := broken{before: func(*isolation.Job) error { return fault.New(fault.Backend, "cannot mount the network") }}
	for _, c := range dead.suite(t, conformance.BackendOptions{Home: home}).Checks {
		if c.Status != conformance.NotRun && c.Status != conformance.Failed {
			t.Errorf("for a backend that runs nothing, %s is %s", c.ID, c.Status)
		}
	}
}

func unenforced(name observe.ControlName) func(*isolation.Result) {
	return func(r *isolation.Result) { r.Controls[name] = observe.Control{Mechanism: "there is none here"} }
}
