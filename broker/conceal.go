package broker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// Policy judges a host path with its symlinks resolved, and says so. That spelling tells
// what exists, so only the local user is shown it in a denial. The log keeps it.

const aHostFile = "this call, which names a file of the broker's machine"

func deniedHostFile() *fault.Error {
	return fault.New(fault.PolicyDenied, "policy denies %s", aHostFile).
		WithHint("send the data as input instead; a file needs a rule that names it, and no approval can stand in for one. The operator can see why with `cap policy explain`")
}

func grantsFiles(mounts []authority.Mount, secrets []authority.Secret) bool {
	return len(mounts) > 0 || slices.ContainsFunc(secrets, func(s authority.Secret) bool { return strings.HasPrefix(s.Source, "file:") })
}

// conceals reports whether a denial of the call is kept from its actor.
func (b *Broker) conceals(call Call) bool {
	if cmp.Or(call.Actor, b.actor) == b.actor {
		return false
	}
	return grantsFiles(call.Grants.Mounts, call.Grants.Secrets) ||
		slices.ContainsFunc([]string{call.Locator, call.Runtime}, func(locator string) bool {
			origin, _ := b.registry.Origin(Target{Locator: locator})
			return origin.Kind == workload.FromFile
		})
}

// Concealment is what the call's actor is told in place of err, or nil if it may see err itself.
func (p Parts) Concealment(call Call, err error) error {
	if fault.Is(err, fault.PolicyDenied) && p.broker.conceals(call) {
		return deniedHostFile()
	}
	return nil
}

func (b *Broker) concealError(call Call, err error) error {
	return cmp.Or(b.Parts().Concealment(call, err), err)
}

func (b *Broker) concealResult(call Call, result *Result) {
	if result.Error != nil && b.conceals(call) {
		result.Receipt, result.Error = ConcealReceipt(result.Receipt), fault.From(b.concealError(call, result.Error))
	}
}

func (b *Broker) concealPlan(call Call, plan *Plan) {
	if plan.Policy.Answer() == policy.Deny && b.conceals(call) {
		plan.Grants, plan.Obstacles = call.Grants, []*fault.Error{deniedHostFile()}
		plan.Policy = policy.Decision{{Action: "run", What: aHostFile, Answer: policy.Deny, Rules: []string{}}}
		plan.ApprovalReasons, plan.Approval = []string{}, nil
	}
}

// ConcealReceipt gives the copy of a receipt that is for its actor, if that is not the
// local user. It is the receipt itself unless policy denied a call that was granted files.
func ConcealReceipt(r *receipts.Receipt) *receipts.Receipt {
	if r == nil || r.Policy == nil || r.Policy.Answer != string(policy.Deny) || !grantsFiles(r.Grants.Mounts, r.Grants.Secrets) {
		return r
	}
	shown := *r
	shown.Error, shown.Grants.Mounts, shown.Grants.Secrets = deniedHostFile().Message, nil, nil
	shown.Policy = &receipts.Decision{Answer: r.Policy.Answer, Digest: r.Policy.Digest}
	// A digest would confirm a guess.
	shown.ScopeDigest, shown.CallDigest, shown.Idempotency = "", "", nil
	return &shown
}
