package registry_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

func writing(dir string, args ...string) registry.Call {
	call := rig.Call("guest:x", args...)
	call.Grants.Mounts = []authority.Mount{{Host: dir, Guest: "/out", Writable: true}}
	return call
}

func TestNothingRunsWithoutApproval(t *testing.T) {
	r, _ := setUp(t)
	dir := t.TempDir()
	call := writing(dir, "write", "/out/ran", "x")
	for _, call.Approver = range []registry.Approver{nil, func(context.Context, *registry.Plan) (*receipts.Approval, error) { return nil, nil }} {
		ended(t, r.Attempt(t, call), receipts.Rejected, "approval_required")
	}
	call.Approve = true
	plan, err := r.Plan(t.Context(), call)
	must(t, err)
	equal(t, "the plan", fmt.Sprint(plan.Effects, plan.Obstacles), "[custom:external.opaque-effects filesystem.read filesystem.write] []")
	if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
		t.Fatal("the guest ran")
	}
	equal(t, "receipts", len(logged(t, r)), 2)

	receipt := r.Complete(t, call).Receipt
	equal(t, "approver", receipt.Approval.Approver, "test")
	equal(t, "the plan's binding", receipt.BindingDigest, plan.BindingDigest)
	equal(t, "files", fmt.Sprint(receipt.Observed.Files), fmt.Sprint([]observe.FileChange{
		{Path: "/out/ran", Change: "created", Type: "file", Digest: digest.FromString("x"), Size: 1},
	}))
}

func TestReceiptHoldsDigestsAndNoPayload(t *testing.T) {
	r, _ := setUp(t)
	command := rig.Call("guest:x", "cat", "s3cret-argument")
	command.Stdin, command.Grants.Env = strings.NewReader("s3cret-stdin"), map[string]string{"TOKEN": "s3cret-value"}
	receipt := r.Complete(t, command).Receipt
	equal(t, "a command's input", receipt.InputDigest, digest.FromString("s3cret-stdin"))
	equal(t, "its output", receipt.OutputDigest, digest.FromString("s3cret-stdin"))
	equal(t, "its arguments", receipt.Streams["args"].Digest, digest.FromString("cat\x00s3cret-argument\x00"))

	call := rig.Call("guest:x")
	call.Symbol, call.Input = "echo", []byte("\ufeff"+`["s3cret", 9223372036854775809]`)
	result := r.Complete(t, call)
	equal(t, "a call's value", string(result.Value), `["s3cret", 9223372036854775809]`)
	equal(t, "its input", result.Receipt.InputDigest, digest.FromBytes(result.Value))
	equal(t, "its output", result.Receipt.OutputDigest, digest.FromBytes(result.Value))

	call.Symbol = `{"exception": {"kind": "policy_denied", "type": "ValueError", "message": "bad s3cret"}}`
	result = r.Attempt(t, call)
	ended(t, result, receipts.Failed, "exception")
	equal(t, "the caller's error", result.Err.Message, "ValueError: bad s3cret")

	stored, err := json.Marshal(logged(t, r))
	must(t, err)
	equal(t, "the log holds a payload", strings.Contains(string(stored), "s3cret"), false)
}

func TestEachEndingHasItsReason(t *testing.T) {
	r, _ := setUp(t)
	cases := []struct {
		state  receipts.State
		reason receipts.Reason
		args   string
		adjust func(*registry.Call)
	}{
		{receipts.Failed, "exit_status", "exit 137", func(*registry.Call) {}},
		{receipts.Failed, "out_of_memory", "hog 900000000 5000", func(*registry.Call) {}},
		{receipts.Failed, "timeout", "linger", func(c *registry.Call) { c.Limits.TimeoutMillis = 100 }},
		{receipts.Failed, "output_limit", "flood 1000000000000", func(c *registry.Call) { c.Limits.OutputBytes = 1000 }},
		{receipts.Failed, "bad_result", "", func(c *registry.Call) { c.Symbol = "{" }},
		{receipts.Rejected, "usage", "", func(c *registry.Call) { c.Symbol, c.Input = "echo", []byte("{'a': 1}") }},
		{receipts.Rejected, "usage", "word", func(c *registry.Call) { c.Symbol = "echo" }},
		{receipts.Rejected, "usage", "", func(c *registry.Call) { c.Limits.MemoryBytes = 512 }},
		{receipts.Rejected, "usage", "", func(c *registry.Call) { c.Grants.Env = map[string]string{"A=B": ""} }},
		{receipts.Rejected, "backend", "", func(c *registry.Call) { c.Isolation = "wasi" }},
	}
	for _, c := range cases {
		call := rig.Call("guest:x", strings.Fields(c.args)...)
		c.adjust(&call)
		result := r.Attempt(t, call)
		ended(t, result, c.state, c.reason)
		if c.reason == "output_limit" {
			equal(t, "output", len(result.Stdout), 1000)
		}
	}
	equal(t, "receipts", len(logged(t, r)), len(cases))
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestOutputThatCannotBeDelivered(t *testing.T) {
	r, _ := setUp(t)
	for cause, want := range map[error]receipts.Reason{syscall.ENOSPC: "stream_lost", syscall.EPIPE: ""} {
		call := rig.Call("guest:x", "echo", "hello")
		call.Stdout = writerFunc(func([]byte) (int, error) { return 0, cause })
		outcome, err := r.Run(t.Context(), call)
		must(t, err)
		equal(t, cause.Error(), outcome.Receipt.Reason, want)
	}
}

func TestCancelledRunIsRecorded(t *testing.T) {
	r, _ := setUp(t)
	ctx, cancel := context.WithCancel(t.Context())
	call := rig.Call("guest:x", "linger")
	call.Stdout = writerFunc(func(p []byte) (int, error) { cancel(); return len(p), nil })
	outcome, err := r.Run(ctx, call)
	must(t, err)
	ended(t, rig.Result{Outcome: outcome}, receipts.Cancelled, receipts.Interrupted)
	equal(t, "receipts", len(logged(t, r)), 1)
}

func TestForbiddenGrantsAreAllReported(t *testing.T) {
	r, _ := setUp(t)
	engine, alias := t.TempDir(), filepath.Join(t.TempDir(), "alias")
	must(t, os.Symlink(r.Home, alias))
	must(t, syscall.Mkfifo(engine+"/socket", 0o600))
	t.Setenv("DOCKER_HOST", "unix://"+engine+"/socket")
	call := rig.Call("guest:x")
	for i, host := range []string{"/", r.Home, filepath.Dir(r.Home), r.Home + "/store", alias, "/proc/self", "/dev", engine, engine + "/socket"} {
		call.Grants.Mounts = append(call.Grants.Mounts, authority.Mount{Host: host, Guest: fmt.Sprint("/m", i)})
	}
	call.Approve = true
	plan, err := r.Plan(t.Context(), call)
	must(t, err)
	equal(t, "obstacles", len(plan.Obstacles), len(call.Grants.Mounts))
	ended(t, r.Attempt(t, call), receipts.Rejected, "policy_denied")
}

// brokenBackend stands for a backend with a fault that the real ones do not have on demand.
type brokenBackend struct {
	isolation.Backend
	run func(*isolation.Job) error
}

func (b brokenBackend) Run(_ context.Context, job *isolation.Job) (isolation.Result, error) {
	return isolation.Result{Ending: isolation.Exited}, b.run(job)
}

func TestBackendFailures(t *testing.T) {
	_, b := setUp(t)
	lost := errors.New("lost contact")
	for name, c := range map[string]struct {
		run  func(*isolation.Job) error
		want receipts.State
	}{
		"before the launch":     {func(*isolation.Job) error { return lost }, receipts.Failed},
		"after the launch":      {func(job *isolation.Job) error { return errors.Join(job.Admit(), lost) }, receipts.Unknown},
		"certain of no start":   {func(job *isolation.Job) error { return errors.Join(job.Admit(), isolation.NotStarted(lost)) }, receipts.Failed},
		"success without Admit": {func(*isolation.Job) error { return nil }, receipts.Failed},
	} {
		r, err := registry.New(registry.Config{
			Home: rig.TempDir(t), LocalUser: "test", Binders: []binder.MetabolicBinder{b},
			Backends: []registry.Backend{{Name: "broken", Kind: workload.Linux, Backend: brokenBackend{run: c.run}}},
		})
		must(t, err)
		outcome, err := r.Run(t.Context(), writing(t.TempDir()))
		must(t, errors.Join(err, r.Close()))
		equal(t, name, outcome.Receipt.State, c.want)
	}
}

func TestNothingRunsIfTheIntentCannotBeRecorded(t *testing.T) {
	r, _ := setUp(t)
	must(t, os.WriteFile(filepath.Join(r.Home, "log"), nil, 0o600))
	result, err := r.Try(t.Context(), rig.Call("guest:x", "echo", "ran"))
	if err == nil || result.Stdout != "" {
		t.Errorf("got %q, %v", result.Stdout, err)
	}
}

func TestConcurrentCallsEachLeaveOneReceipt(t *testing.T) {
	r, _ := setUp(t)
	var calls sync.WaitGroup
	for i := range 24 {
		calls.Go(func() {
			if result, err := r.Try(t.Context(), rig.Call("guest:x", "echo", fmt.Sprint(i))); err != nil || result.Stdout != fmt.Sprintln(i) {
				t.Errorf("%+v, %v", result, err)
			}
		})
	}
	calls.Wait()
	log, err := r.Ledger()
	must(t, err)
	report, err := log.Verify()
	must(t, err)
	equal(t, "records", report.Records, 25) // the policy is one
}
