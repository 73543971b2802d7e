package workflow

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"unicode/utf8"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/canonical"
	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

const (
	planFormat    = 1
	mostPlanBytes = 64 << 20
	compileAgain  = "compile the workflow again, and review the new plan"
)

// Compiled is a workflow with its inputs fixed and its steps pinned. It holds
// references to secrets and never their values, and it approves nothing.
type Compiled struct {
	Format int `json:"format"`
	// Digest is of the plan's canonical JSON without this member.
	Digest digest.Digest `json:"digest,omitempty"`
	// Name and SourceDigest are the workflow's.
	Name         string            `json:"name"`
	SourceDigest digest.Digest     `json:"sourceDigest"`
	Target       Target            `json:"target"`
	Inputs       map[string]string `json:"inputs"`
	Steps        []CompiledStep    `json:"steps"`
}

// Target is where a plan can be applied.
type Target struct {
	Platform string `json:"platform"`
	// Folder is the working folder.
	Folder string `json:"folder"`
}

// CompiledStep is a step as it is written, and all that it came to.
type CompiledStep struct {
	Step
	Artifact      string              `json:"artifact"`
	BindingDigest digest.Digest       `json:"bindingDigest"`
	Pins          []workload.Material `json:"pins"`
	Ability       *receipts.Ability   `json:"ability,omitempty"`
	Isolation     string              `json:"isolation"`
	// Grants has, for a files step, the file itself.
	Grants receipts.Grants  `json:"grants"`
	Limits authority.Limits `json:"limits"`
}

// Compilation has a plan, or else the problems that stood in its way.
type Compilation struct {
	Path     string    `json:"path"`
	Plan     *Compiled `json:"plan"`
	Problems []Problem `json:"problems"`
}

// Compile binds every step, and runs none. The same workflow, inputs and content
// give the same plan.
func (e *Engine) Compile(ctx context.Context, request Request) (*Compilation, error) {
	request.DryRun = false
	r, err := e.load(request)
	if err != nil {
		return nil, err
	}
	r.foresee(ctx)
	for name, value := range r.values {
		if !utf8.ValidString(value) {
			r.problems.add(0, 0, invalid("the input %s is not UTF-8 text, so a plan cannot hold it", name))
		}
	}
	for _, s := range r.steps {
		if slices.ContainsFunc([]string{s.call.Locator, s.call.Runtime}, func(locator string) bool { return binder.Redact(locator) != locator }) {
			r.obstruct(s, s.Line, invalid("the locator's URL has a user or a query, which may be a credential").WithHint("a plan holds no secret; use a URL without them"))
		}
	}
	if len(r.problems) == 0 {
		r.bind(ctx, nil)
	}
	compilation := &Compilation{Path: r.path, Problems: r.problems.sorted()}
	if len(r.problems) > 0 || ctx.Err() != nil {
		return compilation, ctx.Err()
	}
	plan := &Compiled{Format: planFormat, Name: r.workflow.Name, SourceDigest: r.workflow.Digest, Target: r.target(), Inputs: r.values}
	for _, s := range r.steps {
		plan.Steps = append(plan.Steps, s.compiled())
	}
	plan.Digest, compilation.Plan = fingerprint(plan), plan
	return compilation, nil
}

func (r *run) target() Target { return Target{runtime.GOOS + "/" + runtime.GOARCH, r.project} }

func (s *step) compiled() CompiledStep {
	c := CompiledStep{
		Step: s.Step, Artifact: s.plan.Binding.ImmutableArtifact, BindingDigest: s.plan.BindingDigest, Pins: registry.Pins(s.plan.Binding),
		Ability: s.plan.Ability(), Isolation: s.plan.Isolation, Grants: receipts.GrantsOf(s.plan.Grants), Limits: s.plan.Limits,
	}
	if s.verb != nil {
		c.Grants.Mounts = []authority.Mount{mount(s.access.path, s.verb.writes)}
	}
	return c
}

// fingerprint is for values that always have a canonical form.
func fingerprint(value any) digest.Digest {
	encoded, _ := canonical.Marshal(value)
	return digest.FromBytes(encoded)
}

// WriteFile makes a read-only file, and never replaces a different one.
func (c *Compiled) WriteFile(path string) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(c); err != nil || encoded.Len() > mostPlanBytes {
		return cmp.Or[error](err, fault.New(fault.TooLarge, "the plan is over %d MiB", mostPlanBytes>>20))
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if errors.Is(err, fs.ErrExist) {
		if there, err := ReadCompiled(path); err == nil && there.Digest == c.Digest {
			return nil
		}
		return fault.New(fault.Conflict, "%s exists, and is not this plan", path).WithHint("a plan is never changed; choose another name, or remove it")
	}
	if err == nil {
		_, err = file.Write(encoded.Bytes())
		if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
			os.Remove(path)
		}
	}
	if err != nil {
		return invalid("cannot write the plan: %w", err)
	}
	return nil
}

// ReadCompiled refuses a plan that is not as it was written, its layout aside.
func ReadCompiled(path string) (*Compiled, error) {
	saved, err := readAtMost(path, mostPlanBytes)
	if err != nil {
		return nil, err
	}
	plan := new(Compiled)
	if saved, err = text.Decode(saved); err == nil {
		err = json.Unmarshal(saved, plan)
	}
	switch {
	case plan.Format > planFormat:
		return nil, fault.New(fault.Unsupported, "%s has format %d, and this release reads format %d", path, plan.Format, planFormat).WithHint("upgrade cap")
	case err != nil || plan.Format != planFormat:
		return nil, invalid("%s is not a compiled plan", path).WithHint("make one with `cap capability compile`")
	}
	// A member that is repeated or unknown would show a reviewer what does not run.
	if text, err := canonical.Text(saved); err != nil || digest.FromBytes(text) != fingerprint(plan) {
		return nil, changed()
	}
	return plan, plan.check()
}

func changed() error {
	return fault.New(fault.Integrity, "the plan has been changed since it was compiled").WithHint(compileAgain)
}

func (c Compiled) check() error {
	stated := c.Digest
	if c.Digest = ""; fingerprint(c) != stated || len(c.Steps) == 0 || len(c.Steps) > mostSteps {
		return changed()
	}
	return nil
}

// ApplyRequest is a compiled plan to run.
type ApplyRequest struct {
	Plan *Compiled
	// Digest, if set, is that of the plan that was reviewed. Without it, someone who
	// edits a plan can give it a digest to match.
	Digest digest.Digest
	Caller
}

// Apply is Execute for a compiled plan. It runs nothing unless every step still
// comes to what the plan says, and each backend passes a trial.
func (e *Engine) Apply(ctx context.Context, request ApplyRequest) (*Result, error) {
	plan := request.Plan
	if err := plan.check(); err != nil {
		return Unstarted(err).withError()
	}
	if request.Digest != "" && request.Digest != plan.Digest {
		return Unstarted(fault.New(fault.Integrity, "the plan is %s, not %.80s", plan.Digest, request.Digest).WithHint(compileAgain)).withError()
	}
	w := &Workflow{Name: plan.Name, Digest: plan.SourceDigest}
	for name := range plan.Inputs {
		w.Inputs = append(w.Inputs, Input{Name: name})
	}
	for _, s := range plan.Steps {
		s.Args = append([]string{}, s.Args...)
		w.Steps = append(w.Steps, s.Step)
	}
	request.Refresh, request.Locked = false, false
	r, err := e.newRun(Request{Inputs: plan.Inputs, Caller: request.Caller}, plan.Name+extension, w, nil)
	if err == nil && r.target() != plan.Target {
		err = fault.New(fault.Conflict, "the plan is for %s on %s, and this is %s on %s", plan.Target.Folder, plan.Target.Platform, r.project, r.target().Platform).
			WithHint("apply it there, or " + compileAgain)
	}
	if err != nil {
		return Unstarted(err).withError()
	}
	return r.execute(ctx, plan).withError()
}

// compare holds the bound steps to a plan, and probes their backends.
func (r *run) compare(ctx context.Context, plan *Compiled) {
	probed := map[string]bool{}
	for i, s := range r.steps {
		now, then := s.compiled(), plan.Steps[i]
		if fingerprint(now) != fingerprint(then) {
			what := "content, contract or limits"
			if fingerprint(now.Grants) != fingerprint(then.Grants) {
				what = "grants"
			}
			r.obstruct(s, s.Line, fault.New(fault.NotLocked, "this step no longer has the %s that the plan states", what).WithHint(compileAgain))
		} else if !probed[now.Isolation] {
			probed[now.Isolation] = true
			r.obstruct(s, s.Line, s.plan.Probe(ctx))
		}
	}
}
