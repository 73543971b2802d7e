package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
)

// The floor's rules, as findings name them.
const (
	floorPrefix  = "floor:"
	FloorOpaque  = floorPrefix + "opaque-effects"
	floorUnnamed = floorPrefix + "not-named"
	floorRole    = floorPrefix + "not-an-approver"
	floorBinary  = floorPrefix + "allowed-binaries"
	floorOutside = floorPrefix + "outside-the-project"
)

// verdict is Cedar's answer to one request.
type verdict struct {
	allowed bool
	// rules are the permits that allowed it, or the forbids that did not.
	rules []string
	// certain says that a permit holds however the unknown facts turn out.
	certain bool
}

func (r *rules) ask(actor Actor, action string, about resource, context map[string]any, others ...Actor) verdict {
	target := cedar.Entity{UID: cedar.NewEntityUID(cedar.EntityType(about.kind), cedar.String(about.id)), Attributes: record(about.attributes)}
	entities := cedar.EntityMap{target.UID: target}
	for _, a := range append(others, actor) {
		entities[a.entity().UID] = a.entity()
	}
	request := cedar.Request{
		Principal: actor.entity().UID, Action: cedar.NewEntityUID("Action", cedar.String(action)), Resource: target.UID, Context: record(context),
	}
	if r.hopeful {
		return r.hope(entities, request)
	}
	allowed, diagnostic := cedar.Authorize(r.PolicyMap, entities, request)
	v := verdict{allowed: bool(allowed), rules: []string{}, certain: bool(allowed)}
	for _, reason := range diagnostic.Reasons {
		v.rules = append(v.rules, string(reason.PolicyID))
	}
	// Cedar passes over a rule that fails, which for a forbid would fail open.
	if len(diagnostic.Errors) > 0 {
		v = verdict{}
	}
	for _, failed := range diagnostic.Errors {
		v.rules = append(v.rules, fmt.Sprintf("%s (which failed: %s)", failed.PolicyID, failed.Message))
	}
	slices.Sort(v.rules)
	return v
}

// askNamed counts, where the floor says so, only the permits that name the
// resource: those that do not also hold for one that nobody could have named.
func (r *rules) askNamed(actor Actor, action string, about resource, context map[string]any) verdict {
	v := r.ask(actor, action, about, context)
	if !v.allowed || actor.Local && about.unnamed == "" || about.naming == nil {
		return v
	}
	decoy := about
	decoy.id, decoy.attributes = "\x00", maps.Clone(about.attributes)
	for _, attribute := range about.naming {
		decoy.attributes[attribute] = decoy.id
	}
	v.rules = slices.DeleteFunc(v.rules, func(id string) bool {
		alone := rules{PolicyMap: cedar.PolicyMap{cedar.PolicyID(id): r.PolicyMap[cedar.PolicyID(id)]}, hopeful: r.hopeful}
		return alone.ask(actor, action, decoy, context).certain
	})
	if len(v.rules) == 0 {
		return verdict{rules: []string{cmp.Or(about.unnamed, floorUnnamed)}}
	}
	return v
}

func (v verdict) finding(action string, about resource) Finding {
	if v.allowed {
		return Finding{action, about.what, Allow, v.rules}
	}
	return Finding{action, about.what, Deny, v.rules}
}

func (r *rules) bind(actor Actor, source Source) Decision {
	return Decision{r.askNamed(actor, "bind", source.resource(), nil).finding("bind", source.resource())}
}

func (r *rules) audit(actor Actor) Decision {
	log := resource{kind: "Log", id: "receipts", what: "reading the log"}
	return Decision{r.ask(actor, "audit", log, map[string]any{"role": actor.Role}).finding("audit", log)}
}

func (r *rules) install(actor Actor, id, index string) Decision {
	about := resource{kind: "Ability", id: id, what: "installing " + id, attributes: map[string]any{"name": id, "index": index}}
	return Decision{r.ask(actor, "install", about, map[string]any{"role": actor.Role}).finding("install", about)}
}

// trust goes by the digest alone, since a binder chooses its own id and scheme.
func (r *rules) trust(operator Actor, program digest.Digest) Decision {
	about := resource{kind: "Binder", id: program.String(), what: "trusting the binder " + program.String(), naming: []string{}, unnamed: floorUnnamed}
	return Decision{r.askNamed(operator, "trust", about, nil).finding("trust", about)}
}

func (r *rules) approve(approval Approval, call Call) Decision {
	r, about := r.about(call), call.artifact()
	about.what = fmt.Sprintf("%s's approval (%s) of %s's call", approval.Approver.Name, approval.Method, approval.Requester.Name)
	if role := approval.Approver.Role; role != "" && role != "approver" {
		return Decision{{"approve", about.what, Deny, []string{floorRole}}}
	}
	context := map[string]any{
		"call": call.record(), "requester": approval.Requester.entity().UID, "method": approval.Method, "seconds": approval.Seconds,
		"role": approval.Approver.Role,
	}
	return Decision{r.ask(approval.Approver, "approve", about, context, approval.Requester).finding("approve", about)}
}

func (r *rules) run(actor Actor, call Call) Decision {
	r, facts, backend := r.about(call), call.record(), value(call.Backend)
	if call.Unbound {
		backend = unknown()
	}
	// judge asks with an approval and then without, so a denial beats any approval.
	judge := func(about resource, allows func(verdict) bool) Finding {
		approved := r.askNamed(actor, "run", about, map[string]any{"call": facts, "backend": backend, "approved": true})
		if !allows(approved) {
			return Finding{"run", about.what, Deny, approved.rules}
		}
		unapproved := r.askNamed(actor, "run", about, map[string]any{"call": facts, "backend": backend, "approved": false})
		if allows(unapproved) {
			return Finding{"run", about.what, Allow, unapproved.rules}
		}
		if len(unapproved.rules) == 0 || strings.HasPrefix(unapproved.rules[0], floorPrefix) {
			unapproved.rules = approved.rules
		}
		return Finding{"run", about.what, NeedsApproval, unapproved.rules}
	}

	var decision Decision
	for _, about := range append([]resource{call.artifact()}, call.grants()...) {
		decision = append(decision, judge(about, func(v verdict) bool { return v.allowed }))
	}
	if call.Opaque {
		decision = append(decision, Finding{"run", "running code whose effects are unknown", NeedsApproval, []string{FloorOpaque}})
	}
	unforbidden := func(v verdict) bool { return v.allowed || len(v.rules) == 0 }
	// A file that may not be mounted may not be read as a secret either.
	reached := slices.Clone(call.Reaches)
	for _, secret := range call.Grants.Secrets {
		if path, ok := strings.CutPrefix(secret.Source, "file:"); ok {
			reached = append(reached, authority.Mount{Host: path})
		}
	}
	for _, file := range reached {
		about := call.mount(file)
		about.naming = nil
		if found := judge(about, unforbidden); found.Answer == Deny {
			decision = append(decision, found)
		}
	}
	// A package comes with its artifact, so it needs no permit of its own. It
	// passes if, for any one of its signers, nothing forbids it.
	for _, signed := range call.packages() {
		var best Finding
		for _, about := range signed {
			found := judge(about, unforbidden)
			if best.Answer != Allow && (best.Answer != NeedsApproval || found.Answer == Allow) {
				best = found
			}
		}
		if best.Answer != Allow {
			decision = append(decision, best)
		}
	}
	return decision
}
