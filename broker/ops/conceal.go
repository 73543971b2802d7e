package ops

import (
	"slices"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// Policy judges a host path with its symlinks resolved, and says so. That spelling
// tells what exists, so an agent that is denied is not shown it. The log keeps it.

const aHostFile = "this call, which names a file of the broker's machine"

func deniedHostFile() *fault.Error {
	return fault.New(fault.PolicyDenied, "policy denies %s", aHostFile).
		WithHint("send the data as input instead; a file needs a rule that names it, and no approval can stand in for one")
}

func grantsFiles(mounts []authority.Mount, secrets []authority.Secret) bool {
	return len(mounts) > 0 || slices.ContainsFunc(secrets, func(s authority.Secret) bool { return strings.HasPrefix(s.Source, "file:") })
}

func (s session) namesHostFile(call broker.Call) bool {
	return grantsFiles(call.Grants.Mounts, call.Grants.Secrets) ||
		slices.ContainsFunc([]string{call.Locator, call.Runtime}, func(locator string) bool {
			origin, _ := s.parts.Registry.Origin(broker.Target{Locator: locator})
			return origin.Kind == workload.FromFile
		})
}

func (s session) concealError(call broker.Call, err error) error {
	if fault.Is(err, fault.PolicyDenied) && s.namesHostFile(call) {
		return deniedHostFile()
	}
	return err
}

// concealResult returns the result's error.
func (s session) concealResult(call broker.Call, result *broker.Result) error {
	if result.Error == nil {
		return nil
	}
	result.Receipt, result.Error = concealReceipt(result.Receipt), fault.From(s.concealError(call, result.Error))
	return result.Error
}

func (s session) concealPlan(call broker.Call, plan *broker.Plan) {
	if plan.Policy.Answer() == policy.Deny && s.namesHostFile(call) {
		plan.Grants, plan.Obstacles = call.Grants, []*fault.Error{deniedHostFile()}
		plan.Policy = policy.Decision{{Action: "run", What: aHostFile, Answer: policy.Deny, Rules: []string{}}}
		plan.ApprovalReasons, plan.Approval = []string{}, nil
	}
}

func concealReceipt(r *receipts.Receipt) *receipts.Receipt {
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
