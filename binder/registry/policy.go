package registry

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
	"github.com/capbroker/capbroker/workload"
)

// Policy looks at the file each time, so that an edit counts from the next question.
func (r *Registry) Policy() (*policy.Policy, error) {
	text, err := r.readPolicy()
	if err != nil {
		return nil, err
	}
	if last := r.lastPolicy.Load(); last != nil && last.Digest == text.Digest && last.Path == text.Path {
		return last, nil
	}
	checked, err := policy.Check(text, perBuild{r.store})
	if err == nil {
		r.lastPolicy.Store(checked)
	}
	return checked, err
}

func (r *Registry) readPolicy() (policy.Text, error) {
	if path := r.config.PolicyFile; path != "" {
		return r.policyText.Get(path, func() (policy.Text, error) { return policy.Read(path) })
	}
	return r.policyText.Get(filepath.Join(r.config.Home, policy.FileName), func() (policy.Text, error) { return policy.OfHome(r.config.Home) })
}

// perBuild keeps memories apart from those of other builds, which may judge differently.
type perBuild struct{ content binder.Content }

func (m perBuild) Remember(key string, value []byte) error {
	return m.content.Remember(key+thisBuild(), value)
}

func (m perBuild) Recall(key string) ([]byte, bool) { return m.content.Recall(key + thisBuild()) }

func (r *Registry) actor(name string) policy.Actor {
	name = cmp.Or(name, r.config.LocalUser)
	return policy.Actor{Name: name, Local: name == r.config.LocalUser}
}

// withRole adds the role of the name's active token. So the approvals that a
// token gave stop counting when it ends.
func (r *Registry) withRole(name string) (policy.Actor, error) {
	actor := r.actor(name)
	if actor.Local {
		return actor, nil
	}
	log, err := r.OpenLedger()
	if err != nil {
		return actor, err
	}
	tokens, err := log.Tokens(actor.Name)
	for _, token := range tokens {
		if token.State == ledger.Active {
			actor.Role = token.Role
		}
	}
	return actor, err
}

// Origin says where a locator points. It contacts nothing.
func (r *Registry) Origin(target Target) (workload.Origin, error) {
	b, err := r.binderFor(target.Locator)
	target.Locator = binder.Normalize(target.Locator)
	if sourcer, ok := b.(binder.Sourcer); ok {
		return sourcer.Source(target)
	}
	return workload.Origin{Kind: workload.FromUnknown, Name: binder.Redact(target.Locator)}, err
}

// mayBind fails unless today's policy lets a target be bound.
func (r *Registry) mayBind(target Target) error {
	rules, err := r.Policy()
	if err != nil {
		return err
	}
	decision, _, err := r.mayBindUnder(rules, target)
	return cmp.Or(err, decision.Err())
}

// mayBindUnder asks about a target's source and its runtime's, before either is contacted.
func (r *Registry) mayBindUnder(rules *policy.Policy, target Target) (policy.Decision, workload.Origin, error) {
	origin, err := r.Origin(target)
	if err != nil {
		return nil, origin, err
	}
	decision, err := rules.Bind(r.actor(target.Actor), policy.Source{Origin: origin, Scheme: r.scheme(target.Locator)})
	if err != nil || target.Runtime == "" {
		return decision, origin, err
	}
	ofRuntime, _, err := r.mayBindUnder(rules, Target{Locator: target.Runtime, Actor: target.Actor})
	return append(decision, ofRuntime...), origin, err
}

// Vet is for a binder that builds on another locator. It asks policy about that
// one and gives its stamp's key, so that both hold when the binding is cached.
func (r *Registry) Vet(target Target) (string, error) {
	if err := r.mayBind(target); err != nil {
		return "", err
	}
	var stamp binder.Stamp
	b, err := r.binderFor(target.Locator)
	if stamper, ok := b.(binder.Stamper); ok {
		stamp, err = stamper.Stamp(target)
	}
	return stamp.Key, err
}

func (r *Registry) scheme(locator string) string {
	if b, err := r.binderFor(locator); err == nil {
		return b.Info().Scheme
	}
	return ""
}

// MayAudit fails unless policy lets an actor read the log.
func (r *Registry) MayAudit(actor string) error { return r.may(actor, (*policy.Policy).Audit) }

// MayInstall fails unless policy lets an actor install an ability from that index.
func (r *Registry) MayInstall(actor, id, index string) error {
	return r.may(actor, func(rules *policy.Policy, asker policy.Actor) (policy.Decision, error) {
		return rules.Install(asker, id, index)
	})
}

func (r *Registry) may(actor string, ask func(*policy.Policy, policy.Actor) (policy.Decision, error)) error {
	rules, err := r.Policy()
	if err != nil {
		return err
	}
	asker, err := r.withRole(actor)
	if err != nil {
		return err
	}
	decision, err := ask(rules, asker)
	return cmp.Or(err, decision.Err())
}

func (r *Registry) mayApprove(approver, method string, seconds int64, call *receipts.Receipt) (policy.Decision, error) {
	rules, err := r.Policy()
	if err != nil {
		return nil, err
	}
	giver, err := r.withRole(approver)
	if err != nil {
		return nil, err
	}
	approval := policy.Approval{Approver: giver, Requester: r.actor(call.Actor), Method: method, Seconds: seconds}
	return rules.Approve(approval, r.policyCall(call))
}

// policyCall comes from a receipt, so policy judges exactly what is recorded, and
// judges a call alike when it is made and when it is approved later.
func (r *Registry) policyCall(receipt *receipts.Receipt) policy.Call {
	grants := authority.Grants{Mounts: receipt.Grants.Mounts, Net: receipt.Grants.Net, Secrets: receipt.Grants.Secrets, Env: map[string]string{}}
	for _, name := range receipt.Grants.Env {
		grants.Env[name] = ""
	}
	call := policy.Call{
		Locator: receipt.Locator, Symbol: receipt.Symbol, BindingDigest: receipt.BindingDigest, Substrate: receipt.Substrate,
		Source:  policy.Source{Origin: receipt.Source, Scheme: r.scheme(receipt.Locator)},
		Effects: effects(receipt.Authority, grants), Opaque: receipt.Authority.IsOpaque(),
		Limits: receipt.Limits, Materials: receipt.Materials, Provenance: receipt.Provenance, Grants: grants,
	}
	for _, m := range receipt.Materials {
		if m.Role == workload.Artifact {
			call.Digest = m.Digest
		}
	}
	return call
}

func effects(own authority.Authority, grants authority.Grants) []authority.Effect {
	all := slices.Concat(own.Effects, grants.Effects())
	slices.Sort(all)
	return append([]authority.Effect{}, slices.Compact(all)...)
}
