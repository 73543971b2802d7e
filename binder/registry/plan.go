package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/pending"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// Plan is what a call would run, and every reason that it would not.
type Plan struct {
	Actor string `json:"actor"`
	// Binding is nil if policy does not let the actor bind the locator.
	Binding       *binder.Binding      `json:"binding"`
	BindingDigest digest.Digest        `json:"bindingDigest,omitempty"`
	Provenance    []observe.Provenance `json:"provenance,omitempty"`
	Argv          []string             `json:"argv"`
	// Effects are the artifact's own and those that the grants allow.
	Effects   []authority.Effect `json:"effects"`
	Grants    authority.Grants   `json:"grants"`
	Limits    authority.Limits   `json:"limits"`
	Isolation string             `json:"isolation,omitempty"`

	// Policy is its answer about each part of the call.
	Policy policy.Decision `json:"policy"`
	// ApprovalReasons is empty if the call needs no approval.
	ApprovalReasons []string `json:"approvalReasons"`
	// Approval is the one that the call would use.
	Approval  *receipts.Approval `json:"approval,omitempty"`
	Obstacles []*fault.Error     `json:"obstacles"`

	call  Call
	input []byte
	// stdin is the whole stream, once it is sealed.
	stdin   []byte
	sealed  bool
	backend Backend
	hold    *hold
	// files is not opened while a standby has the same content.
	files files
	// receipt is the attempt's, as far as it is known before launch.
	receipt *receipts.Receipt
	// unrecorded is the policy that decided, until the log is known to hold it.
	unrecorded *policy.Policy
}

// Plan is the first half of Run, and a trial of the backend. It runs no code of
// the artifact, reads no secret, asks no Approver and leaves no receipt.
func (r *Registry) Plan(ctx context.Context, call Call) (*Plan, error) {
	hold := &hold{store: r.store}
	defer hold.release()
	call.Stdin = nil
	plan, err := r.plan(ctx, call, hold)
	if err != nil || plan.Binding == nil {
		return plan, err
	}
	defer func() { plan.files.close() }()
	if len(plan.Obstacles) == 0 {
		plan.obstruct(r.openContent(ctx, plan))
	}
	if len(plan.Obstacles) == 0 {
		// A sandbox is prepared and never admitted, so the backend makes its own checks.
		job := plan.job()
		job.Admit = func() error { return errOnlyPlanned }
		if _, err := plan.backend.Run(ctx, job); !errors.Is(err, errOnlyPlanned) {
			plan.obstruct(err)
		}
	}
	if len(plan.ApprovalReasons) > 0 {
		plan.Approval, err = r.existingApproval(plan, r.OpenLedger)
		if fault.Is(err, fault.ApprovalRequired) {
			err = fault.From(err).WithHint("give --approve, or make the call and have its receipt approved with `cap approve`")
		}
		plan.obstruct(err)
	}
	return plan, nil
}

var errOnlyPlanned = errors.New("the call was only planned")

// plan fails only if binding does. The caller releases the hold.
func (r *Registry) plan(ctx context.Context, call Call, hold *hold) (*Plan, error) {
	began := time.Now()
	call.Actor, call.Describe, call.Locator = r.actor(call.Actor).Name, false, binder.Normalize(call.Locator)
	p := &Plan{call: call, hold: hold, Actor: call.Actor, Limits: call.Limits.WithDefaults(), ApprovalReasons: []string{}, Obstacles: []*fault.Error{}}
	if err := call.checkLabels(); err != nil {
		return nil, err
	}
	var origin workload.Origin
	rules, err := r.Policy()
	if err != nil {
		return nil, err
	}
	if p.Policy, origin, err = r.mayBindUnder(rules, call.Target); err != nil {
		return nil, err
	}
	if p.obstruct(p.Policy.Denials()...); len(p.Obstacles) > 0 {
		return p, nil
	}
	if err := r.acquire(ctx, p); err != nil {
		return nil, err
	}

	w := p.Binding.Workload
	p.backend, err = r.backendFor(ctx, w.Kind, cmp.Or(call.Isolation, r.standingChoice(w.Kind)), required(call.Limits)...)
	p.obstruct(err)
	p.input, err = call.deliverable(w)
	p.obstruct(err, call.Limits.Check())
	if call.Contract != nil && err == nil {
		p.obstruct(call.Contract.CheckBinding(p.Binding), p.checkInput())
	}
	var grantErrs []error
	p.Grants, grantErrs = resolveGrants(call.Grants, w.Kind, r.config.Home)
	if call.held {
		grantErrs = append(grantErrs, checkUnmoved(call.Grants, p.Grants))
	}
	p.Isolation, p.Argv, p.Effects = p.backend.Name, argv(w, call.Args), effects(p.Binding.Authority, p.Grants)

	if len(p.Argv) == 0 && w.Kind == workload.Linux {
		p.obstruct(fault.New(fault.NoSuchSymbol, "the image has no command of its own").WithHint("give one after --"))
	}
	p.obstruct(r.vouch(ctx, p, rules)...)
	p.receipt = p.draft(r.newID(), origin, began)
	denials := r.judge(p, rules)
	// What is wrong with a file is not for a caller who may not have it to learn.
	if len(denials) == 0 || r.actor(call.Actor).Local {
		p.obstruct(grantErrs...)
	}
	p.obstruct(denials...)
	return p, nil
}

// vouch finds who signed the content. A bad signature is an obstacle, and a
// change of signer a reason for approval.
func (r *Registry) vouch(ctx context.Context, p *Plan, rules *policy.Policy) (errs []error) {
	if r.config.Voucher == nil {
		return nil
	}
	var err error
	if p.Provenance, err = r.Provenance(ctx, p.call.Target, p.Binding, rules.ReadsProvenance); err != nil {
		return []error{err}
	}
	for _, found := range p.Provenance {
		if found.Status == observe.Invalid {
			errs = append(errs, fault.New(fault.BadSignature, "%s has a bad signature: %s", found.PURL, found.Detail).
				WithHint("no approval can allow it; tell its publisher, or use another version"))
		}
	}
	changes, err := r.config.Voucher.SignerChanges(p.Provenance)
	p.ApprovalReasons = append(p.ApprovalReasons, changes...)
	return append(errs, err)
}

// judge asks policy about the call as it now stands, and returns the denials.
func (r *Registry) judge(p *Plan, rules *policy.Policy) []error {
	call := r.policyCall(p.receipt)
	call.Backend = p.Isolation
	decision, err := rules.Run(r.actor(p.Actor), call)
	if err != nil {
		return []error{err}
	}
	p.Policy = append(p.Policy, decision...)
	p.unrecorded = rules
	p.receipt.Policy = &receipts.Decision{Answer: string(decision.Answer()), Digest: rules.Digest, Rules: decision.Rules()}

	var reasons []string
	if call.Opaque {
		reasons = append(reasons, "its effects are unknown")
	}
	if slices.ContainsFunc(decision, func(f policy.Finding) bool {
		return f.Answer == policy.NeedsApproval && !slices.Contains(f.Rules, policy.FloorOpaque)
	}) {
		if !p.Grants.Empty() {
			reasons = append(reasons, "it is granted access")
		} else if !call.Opaque {
			reasons = append(reasons, fmt.Sprintf("policy asks for it (%s)", strings.Join(decision.Rules(), ", ")))
		}
	}
	p.ApprovalReasons = append(reasons, p.ApprovalReasons...)
	return decision.Denials()
}

func (p *Plan) checkInput() error {
	err := p.call.Contract.CheckInput(p.input)
	if err == nil {
		return nil
	}
	return failure(workload.BadInput, "%w", err).WithHint("`cap index show %s` gives the contract", p.call.Contract.Ability().ID)
}

// Payload is what the call gives the guest, for an approver to read.
func (p *Plan) Payload() pending.Payload {
	return pending.Payload{Args: p.call.Args, Env: p.Grants.Env, Input: p.input, Stdin: p.stdin}
}

func (p *Plan) obstruct(errs ...error) {
	for _, err := range errs {
		if err != nil {
			p.Obstacles = append(p.Obstacles, fault.From(err))
		}
	}
}

func (p *Plan) job() *isolation.Job {
	job := newJob(p.Binding.Workload, p.files, p.call.Args, p.Grants, p.Limits)
	job.Required = required(p.call.Limits)
	return job
}
