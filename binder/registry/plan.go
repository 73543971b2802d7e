package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// Call is one request to run something.
type Call struct {
	Target
	Args []string
	// Input is a function's JSON input, or a command's stdin.
	Input  []byte
	Grants authority.Grants
	Limits authority.Limits
	// Isolation names a backend. The default is the first that fits.
	Isolation string

	Actor, RunID, ThreadID string
	// Approver is asked if the call needs approval. With none, it is refused.
	Approver Approver
	// Planned, if set, is told when downloads are over, before approval and launch.
	Planned func()

	// A nil Stdin is empty, and nil outputs are discarded.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Approver decides on a call that needs approval. It returns nil to refuse.
type Approver func(ctx context.Context, plan *Plan) (*receipts.Approval, error)

// Plan is what a call would run, and every reason that it would not.
type Plan struct {
	Binding       *binder.Binding `json:"binding"`
	BindingDigest digest.Digest   `json:"bindingDigest"`
	Argv          []string        `json:"argv"`
	// Effects are the artifact's own and those that the grants allow.
	Effects   []authority.Effect `json:"effects"`
	Grants    authority.Grants   `json:"grants"`
	Limits    authority.Limits   `json:"limits"`
	Isolation string             `json:"isolation,omitempty"`
	// ApprovalReasons is empty if the call needs no approval.
	ApprovalReasons []string `json:"approvalReasons"`
	// Obstacles stop the call, whoever approves it.
	Obstacles []*fault.Error `json:"obstacles"`

	input   []byte
	backend Backend
	files   files
}

// Plan is the first half of Run, and a trial of the backend. It runs no code of
// the artifact, asks no Approver and leaves no receipt.
func (r *Registry) Plan(ctx context.Context, call Call) (*Plan, error) {
	release, err := r.store.Hold()
	if err != nil {
		return nil, err
	}
	defer release()
	plan, err := r.plan(ctx, call)
	if err != nil {
		return nil, err
	}
	defer plan.files.close()
	if len(plan.Obstacles) == 0 {
		// A sandbox is prepared and never admitted, so the backend makes its own checks.
		job := plan.job(call)
		job.Stdout, job.Stderr, job.Reply, job.Admit = io.Discard, io.Discard, io.Discard, func() error { return errOnlyPlanned }
		if _, err := plan.backend.Run(ctx, job); !errors.Is(err, errOnlyPlanned) {
			plan.obstruct(err)
		}
	}
	return plan, nil
}

var errOnlyPlanned = errors.New("the call was only planned")

// plan fails only if there is no binding. The caller holds the store.
func (r *Registry) plan(ctx context.Context, call Call) (*Plan, error) {
	call.Describe = false
	plan := &Plan{Limits: call.Limits.WithDefaults(), ApprovalReasons: []string{}, Obstacles: []*fault.Error{}}
	var err, openErr error
	for _, reuse := range []bool{true, false} {
		if plan.Binding, err = r.bind(ctx, call.Target, reuse); err != nil {
			return nil, err
		}
		if plan.files, openErr = r.open(ctx, plan.Binding.Workload); !errors.Is(openErr, fs.ErrNotExist) {
			break
		}
	}
	if openErr != nil {
		plan.files.close = func() {}
	}
	w := plan.Binding.Workload
	plan.obstruct(openErr)
	plan.BindingDigest, err = plan.Binding.Digest()
	plan.obstruct(err)
	plan.backend, err = r.backendFor(w.Kind, call.Isolation)
	plan.obstruct(err)
	plan.input, err = checkInput(w, call)
	plan.obstruct(err, call.Limits.Check())
	var denials []error
	plan.Grants, denials = resolveGrants(call.Grants, r.config.Home)
	plan.obstruct(denials...)

	plan.Isolation, plan.Argv = plan.backend.Name, argv(w, call.Args)
	plan.Effects = slices.Concat(plan.Binding.Authority.Effects, plan.Grants.Effects())
	plan.Effects = append([]authority.Effect{}, slices.Compact(slices.Sorted(slices.Values(plan.Effects)))...)
	if plan.Binding.Authority.IsOpaque() {
		plan.ApprovalReasons = append(plan.ApprovalReasons, "its effects are unknown")
	}
	if !plan.Grants.Empty() {
		plan.ApprovalReasons = append(plan.ApprovalReasons, "it is granted access")
	}
	return plan, nil
}

func (p *Plan) obstruct(errs ...error) {
	for _, err := range errs {
		if err != nil {
			p.Obstacles = append(p.Obstacles, fault.From(err))
		}
	}
}

func (p *Plan) job(call Call) *isolation.Job {
	job := newJob(p.Binding.Workload, p.files, call.Args, p.Grants, p.Limits)
	job.Required = required(call.Limits)
	return job
}

// ApprovalRequired is the refusal of a call that needs approval and has none.
func (p *Plan) ApprovalRequired() *fault.Error {
	return fault.New(fault.ApprovalRequired, "%s needs approval: %s", p.Binding.ImmutableArtifact, strings.Join(p.ApprovalReasons, ", and ")).
		WithHint("review it with `cap plan`, then run it again with --approve")
}

// MostHeldBytes bounds a call's input and its result, which are held in memory.
const MostHeldBytes = 256 << 20

// checkInput returns the exact bytes to deliver.
func checkInput(w workload.Workload, call Call) ([]byte, error) {
	switch {
	case len(call.Input) > MostHeldBytes:
		return nil, fault.New(fault.TooLarge, "the input is over %d MiB", MostHeldBytes>>20).WithHint("pass large data on stdin or with --mount")
	case strings.Contains(strings.Join(call.Args, ""), "\x00"):
		return nil, fault.New(fault.Usage, "an argument holds a NUL").WithHint("pass binary data on stdin")
	case w.Convention == workload.Command:
		return call.Input, nil
	case len(call.Args) > 0:
		return nil, fault.New(fault.Usage, "%s is a function, so it takes no command-line arguments", w.Symbol).
			WithHint(`give them as JSON, as in --input '["text", 2]'`)
	}
	input, err := text.Decode(call.Input)
	if err == nil && len(bytes.TrimSpace(input)) > 0 && !json.Valid(input) {
		err = json.Unmarshal(input, new(json.RawMessage))
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "the input is not JSON: %w", err).
			WithHint(`give an array of positional arguments or an object of named ones, as in --input '["text", 2]'`)
	}
	return input, nil
}
