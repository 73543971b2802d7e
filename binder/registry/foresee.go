package registry

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// These judge a call ahead of its turn. None launches anything or vouches for
// anything: Run judges the call again.

// Confines are what a call is held to when a project's file wrote it.
type Confines struct {
	// Project is the folder outside which a file needs a rule that names it.
	Project string
	// Reaches are the files, within the mounts, that the call is known to touch.
	Reaches []authority.Mount
}

// Foresee is the plan of a call whose locator is not bound, so it uses no network,
// process or log. Its obstacles hold whatever the locator binds to. The kind is
// that of the workload, if the scheme tells it.
func (r *Registry) Foresee(call Call, kind workload.Kind, within Confines) (*Plan, error) {
	p := &Plan{call: call, Actor: r.actor(call.Actor).Name, Limits: call.Limits.WithDefaults()}
	rules, err := r.Policy()
	if err != nil {
		return nil, err
	}
	var origin workload.Origin
	if p.Policy, origin, err = r.mayBindUnder(rules, call.Target); err != nil {
		return nil, err
	}
	var grantErrs []error
	p.Grants, grantErrs = resolveGrants(call.Grants, cmp.Or(kind, workload.Linux), r.config.Home)
	b, err := r.binderFor(call.Locator)
	if err != nil {
		return nil, err
	}
	p.receipt = &receipts.Receipt{
		Locator: binder.Redact(binder.Normalize(call.Locator)), Substrate: b.Info().Substrate, Source: origin,
		Grants: receipts.GrantsOf(p.Grants), Limits: p.Limits, Authority: authority.Authority{Complete: kind != workload.Linux},
	}
	question := r.policyCall(p.receipt)
	question.Unbound, question.Project, question.Reaches = true, within.Project, within.Reaches
	decision, err := rules.Run(r.actor(p.Actor), question)
	if err != nil {
		return nil, err
	}
	if decision.Err() == nil || r.actor(p.Actor).Local {
		p.obstruct(grantErrs...)
	}
	p.Policy, p.ApprovalReasons = append(p.Policy, decision...), approvalReasons(decision)
	p.obstruct(p.Policy.Denials()...)
	p.obstruct(call.Limits.Check())
	return p, nil
}

func approvalReasons(decision policy.Decision) (reasons []string) {
	for _, finding := range decision {
		if finding.Answer == policy.NeedsApproval {
			reasons = append(reasons, finding.What)
		}
	}
	return reasons
}

// Rehearse is Plan without the backend's trial or the search for an approval. It
// does not open the log.
func (r *Registry) Rehearse(ctx context.Context, call Call) (*Plan, error) {
	hold := &hold{store: r.store}
	defer hold.release()
	plan, err := r.plan(ctx, call, hold)
	if err == nil {
		plan.files.close()
	}
	return plan, err
}

// Confine judges a rehearsed call's artifact with these grants, as their paths
// resolve now.
func (r *Registry) Confine(p *Plan, asked authority.Grants, within Confines) error {
	if len(asked.Mounts)+len(asked.Secrets) == 0 {
		return nil
	}
	rules, err := r.Policy()
	if err != nil {
		return err
	}
	granted, _ := resolveGrants(asked, p.Binding.Workload.Kind, r.config.Home)
	receipt := *p.receipt
	receipt.Grants = receipts.GrantsOf(granted)
	question := r.policyCall(&receipt)
	question.Backend, question.Project, question.Reaches = p.Isolation, within.Project, within.Reaches
	decision, err := rules.Run(r.actor(p.Actor), question)
	return cmp.Or(err, decision.Err())
}

// Authorize fails unless a rehearsed call has any approval that it needs, and spends
// none. If its payload is yet to come, an approval of one exact call does not count.
func (r *Registry) Authorize(ctx context.Context, p *Plan, approver Approver, payloadToCome bool) (err error) {
	if len(p.ApprovalReasons) == 0 {
		return nil
	}
	trial := *p
	trial.call.Approver = approver
	if payloadToCome {
		receipt := *p.receipt
		receipt.CallDigest, trial.receipt = receipt.ScopeDigest, &receipt
	}
	p.Approval, err = r.approval(ctx, &trial, r.OpenLedger)
	return err
}

// Hold ties a call at its turn to its rehearsal: to the same content, and to the
// same files, wherever its paths lead by now.
func (r *Registry) Hold(p *Plan, call Call) (Call, error) {
	now, _ := resolveGrants(call.Grants, p.Binding.Workload.Kind, r.config.Home)
	if err := checkUnmoved(p.Grants, now); err != nil {
		return call, err
	}
	call.Grants.Mounts, call.Grants.Secrets, call.held = now.Mounts, now.Secrets, true
	if call.Refresh = false; p.Binding.Workload.Kind != workload.Builtin {
		call.Pins, call.Locked = Pins(p.Binding), true
	}
	return call, nil
}

func checkUnmoved(authorized, now authority.Grants) error {
	then, reached := hostPaths(authorized), hostPaths(now)
	if len(then) != len(reached) {
		return fault.New(fault.PolicyDenied, "its grants are not those that were authorized")
	}
	for i := range then {
		if then[i] != reached[i] {
			return Moved(then[i], reached[i])
		}
	}
	return nil
}

func hostPaths(grants authority.Grants) (paths []string) {
	for _, mount := range grants.Mounts {
		paths = append(paths, mount.Host)
	}
	for _, secret := range grants.Secrets {
		paths = append(paths, secret.Source)
	}
	return paths
}

// Moved refuses a path that leads elsewhere than when it was authorized.
func Moved(authorized, now string) error {
	return fault.New(fault.PolicyDenied, "%s was authorized, but its path now leads to %.200s", authorized, now).
		WithHint("a link was made or changed after the run began; if that is meant, name the file that it leads to")
}

// Reapprove is an Approver that repeats what Authorize was given, but only for the
// binding, the grants and the reasons that were shown.
func (p *Plan) Reapprove(_ context.Context, now *Plan) (*receipts.Approval, error) {
	unseen := func(reason string) bool { return !slices.Contains(p.ApprovalReasons, reason) }
	if now.BindingDigest != p.BindingDigest || !reflect.DeepEqual(now.Grants, p.Grants) || slices.ContainsFunc(now.ApprovalReasons, unseen) {
		return nil, nil
	}
	return p.Approval, nil
}

// Refuse records that a rehearsed call will not be made. If it only lacks approval,
// its receipt can be approved as any other.
func (r *Registry) Refuse(p *Plan, cause error) (*receipts.Receipt, error) {
	a := &attempt{Outcome: Outcome{Receipt: p.receipt}}
	a.fail(receipts.Rejected, cause)
	log, err := r.Ledger()
	if err == nil {
		err = log.Append(a.Receipt)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot record the receipt: %w", err)
	}
	if fault.Is(cause, fault.ApprovalRequired) {
		r.pending().Keep(a.Receipt.ID, p.Payload())
	}
	return a.Receipt, nil
}

// Probe makes a trial sandbox with a rehearsed call's backend.
func (p *Plan) Probe(ctx context.Context) error {
	_, err := p.backend.Probe(ctx)
	return err
}

// Ability is the contract that a rehearsed call is held to, if any.
func (p *Plan) Ability() *receipts.Ability { return p.receipt.Ability }

// Reach is what of this machine policy lets an actor's built-in steps have.
func (r *Registry) Reach(actor, project string) (policy.Reach, error) {
	rules, err := r.Policy()
	if err != nil {
		return policy.Reach{}, err
	}
	return rules.Reach(r.actor(actor), policy.Call{
		Locator: "native:files/", Substrate: "native", Source: policy.Source{Origin: workload.Origin{Kind: workload.FromIndex}, Scheme: "native"},
		Limits: authority.Limits{}.WithDefaults(), Backend: "builtin", Project: project,
	})
}

// Schemes lists the binders' schemes.
func (r *Registry) Schemes() (schemes []string) {
	all, _ := r.allBinders() // a call of a registered one reports the error
	for _, b := range all {
		schemes = append(schemes, b.Info().Scheme)
	}
	return schemes
}

// CheckLabels refuses an actor or an id that no record could hold.
func CheckLabels(call Call) error { return call.checkLabels() }

// CheckInput holds a call that is not bound to its contract.
func CheckInput(call Call) error {
	return (&Plan{call: call, input: call.Input}).checkInput()
}
