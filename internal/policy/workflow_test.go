package policy

import (
	"fmt"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/workload"
)

func TestABinaryMustBeNamed(t *testing.T) {
	jq := Source{workload.Origin{Kind: workload.FromFile, Name: "jq"}, BinaryScheme}
	const bind = `@id("r") permit (principal, action == Action::"bind", `
	for rules, want := range map[string]string{
		Default:    "deny floor:allowed-binaries",
		everything: "deny floor:allowed-binaries",
		bind + `resource) when { resource.name == "jq" };`:                                  "deny floor:allowed-binaries",
		bind + `resource is Binary) when { resource != Binary::"rm" };`:                     "deny floor:allowed-binaries",
		bind + `resource == Binary::"jq");`:                                                 "allow r",
		bind + `resource == Binary::"jq"); @id("no") forbid (principal, action, resource);`: "deny no",
		"laptop.cedar": "allow allowed-binaries",
	} {
		if got := summary(load(t, rules).Bind(owner, jq)); got != want {
			t.Errorf("%s: %s", rules, got)
		}
	}
}

func TestAnUnboundCallIsDeniedOnlyForCertain(t *testing.T) {
	const forbid = everything + `@id("no") forbid (principal, action == Action::"run", resource) `
	for rules, want := range map[string]Answer{
		Default: NeedsApproval,
		forbid + `unless { context.call.digest == "sha256:1" };`:                                                Allow,
		forbid + `when { context.call.provenance == "absent" && context.call.granted };`:                        Allow,
		forbid + `when { context.call.provenance == "absent" || context.call.granted };`:                        Deny,
		forbid + `unless { context.backend == "wasi" && !context.call.granted };`:                               Deny,
		forbid + `when { resource is Mount && resource.writable };`:                                             Deny,
		forbid + `when { resource is Artifact } unless { resource == Artifact::"a" };`:                          Allow,
		`permit (principal, action, resource == Artifact::"a"); permit (principal, action, resource is Mount);`: Allow,
		`permit (principal, action, resource == Artifact::"a");`:                                                Deny,
	} {
		decision, err := load(t, rules).Run(owner, Call{Unbound: true, Grants: mount("/data", true)})
		if err != nil || decision.Answer() != want {
			t.Errorf("%s: %v %v", rules, decision, err)
		}
	}
}

func TestAProjectReachesOnlyItselfAndWhatIsNamed(t *testing.T) {
	p := load(t, Default+`
		permit (principal, action, resource is Mount) when { resource.path like "/srv/*" && !resource.writable };
		permit (principal, action, resource == Mount::"/out");
		permit (principal, action, resource == Binary::"git");
		permit (principal, action, resource == Binary::"rm");
		forbid (principal, action, resource == Binary::"rm");
		forbid (principal, action, resource is Mount) when { resource.path like "*/.env" };`)
	reach, err := p.Reach(owner, Call{Project: "/p"})
	if got := fmt.Sprint(reach, err); got != "{[git] [/out /p /p/* /srv/*] [/out /p /p/*] [*/.env]} <nil>" {
		t.Error(got)
	}
	for _, unbound := range []bool{false, true} {
		for i, c := range []Call{
			{Grants: mount("/p2", false)},
			{Grants: mount("/p", true), Reaches: mount("/p/.env", true).Mounts},
			{Grants: authority.Grants{Secrets: []authority.Secret{{Name: "K", Source: "file:/etc/key"}}}},
		} {
			c.Project, c.Unbound = "/p", unbound
			if decision, _ := p.Run(owner, c); decision.Answer() != Deny {
				t.Errorf("call %d: %v", i, decision)
			}
		}
	}
}
