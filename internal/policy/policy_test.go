package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

var (
	owner, agent = Actor{Name: "ann", Local: true}, Actor{Name: "bot"}
	artifact     = digest.FromString("artifact")
)

const everything = `permit (principal, action, resource);` + "\n"

func check(source string, memory Memory) (*Policy, error) {
	return Check(Text{"p.cedar", digest.FromString(source), []byte(source)}, memory)
}

func load(t *testing.T, source string) *Policy {
	t.Helper()
	if example, err := os.ReadFile("../../examples/policies/" + source); err == nil {
		source = string(example)
	}
	p, err := check(source, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func call(opaque bool, grants authority.Grants, signers ...observe.Signer) Call {
	c := Call{
		Locator: "x:y", Digest: artifact, Opaque: opaque, Grants: grants, Limits: authority.Limits{}.WithDefaults(),
		Materials: []workload.Material{{Role: workload.Artifact, PURL: "pkg:pypi/y@1", Digest: artifact}},
	}
	if signers != nil {
		c.Provenance = []observe.Provenance{{PURL: c.Materials[0].PURL, Digest: artifact, Status: observe.Verified, Signers: signers}}
	}
	return c
}

func mount(path string, writable bool) authority.Grants {
	return authority.Grants{Mounts: []authority.Mount{{Host: path, Guest: "/m", Writable: writable}}}
}

func secret(host string) authority.Grants {
	return authority.Grants{Secrets: []authority.Secret{{Name: "T", Source: "env:API_TOKEN", Host: authority.Destination{Host: host}}}}
}

func net(port uint16) authority.Grants {
	return authority.Grants{Net: []authority.Destination{{Host: "api.example.com", Port: port}}}
}

func summary(d Decision, err error) string {
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(fmt.Sprint(d.Answer(), " ", strings.Join(d.Rules(), " ")))
}

func TestRun(t *testing.T) {
	var none authority.Grants
	release := observe.Signer{
		Issuer: "https://token.actions.githubusercontent.com", Identity: "https://github.com/example/tools/.github/workflows/release.yml@refs/tags/v1",
	}
	otherIssuer, lookalike := release, release
	otherIssuer.Issuer, lookalike.Identity = "https://issuer.example", "https://evil.example/"+release.Identity
	for i, c := range []struct {
		policy string
		actor  Actor
		call   Call
		want   string
	}{
		{Default, agent, call(false, none), "allow known-and-granted-nothing"},
		{Default, owner, call(true, none), "needs_approval approved floor:opaque-effects"},
		{Default, owner, call(false, mount("/d", false)), "needs_approval approved"},
		{Default, agent, call(false, mount("/d", false)), "deny floor:not-named"},
		{Default, agent, call(false, secret("")), "deny floor:not-named"},
		{"", owner, call(false, none), "deny"},
		{everything, owner, call(true, none), "needs_approval floor:opaque-effects"},
		{everything, owner, call(false, mount("/d", true)), "allow p.cedar:1:1"},
		{everything + `permit (principal, action, resource is Mount) when { resource.path like "*" };`, agent, call(false, mount("/d", true)), "deny floor:not-named"},
		{everything + `@id("n") permit (principal, action, resource == Mount::"/d");`, agent, call(false, mount("/d", true)), "allow n p.cedar:1:1"},
		{everything + `@id("f") forbid (principal, action == Action::"run", resource is Package) when { resource.name == "y" };`, owner, call(false, none), "deny f"},
		{everything + `@id("f") forbid (principal, action == Action::"run", resource is Host) unless { context.approved };`, owner, call(false, net(1)), "needs_approval f"},

		{"laptop.cedar", agent, call(true, mount("/home/me/projects/a", true)), "needs_approval approved floor:opaque-effects project-folder"},
		{"laptop.cedar", agent, call(true, mount("/tmp/other", false)), "deny floor:not-named"},
		{"laptop.cedar", owner, call(true, mount("/home/me/.ssh/id", false)), "deny only-work-folders"},
		{"laptop.cedar", owner, call(true, authority.Grants{Secrets: []authority.Secret{{Name: "K", Source: "file:/home/me/.ssh/id"}}}), "deny only-work-folders"},
		{"ci.cedar", owner, call(false, net(443)), "allow api at-most-ten-minutes"},
		{"ci.cedar", owner, call(false, net(0)), "deny"},
		{"ci.cedar", owner, call(false, secret("api.example.com")), "allow api-token at-most-ten-minutes"},
		{"ci.cedar", owner, call(false, secret("")), "deny"},
		{"team.cedar", agent, call(false, mount("/srv/data/a", false), otherIssuer, release), "needs_approval approved-artifacts"},
		{"team.cedar", agent, call(false, mount("/srv/data/a", true), release), "deny"},
		{"team.cedar", agent, call(false, none), "deny signed-by-our-release-job"},
		{"team.cedar", agent, call(false, none, otherIssuer, lookalike), "deny signed-by-our-release-job"},
	} {
		if got := summary(load(t, c.policy).Run(c.actor, c.call)); got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestBind(t *testing.T) {
	source := func(kind workload.OriginKind, host, name string) Source {
		return Source{Origin: workload.Origin{Kind: kind, Host: host, Name: name}}
	}
	for i, c := range []struct {
		policy string
		actor  Actor
		source Source
		want   string
	}{
		{Default, owner, source(workload.FromFile, "", "/x.wasm"), "allow local-user"},
		{Default, agent, source(workload.FromIndex, "", "six"), "allow public-sources"},
		{Default, agent, source(workload.FromRegistry, "docker.io", "docker.io/library/busybox"), "allow public-sources"},
		{Default, agent, source(workload.FromRegistry, "registry.example.com", "registry.example.com/x"), "deny"},
		{everything, agent, source(workload.FromFile, "", "/x.wasm"), "deny floor:not-named"},
		{everything, agent, source(workload.FromURL, "example.com", "https://example.com/x"), "deny floor:not-named"},
		{everything, agent, source(workload.FromUnknown, "", "x:y"), "deny floor:not-named"},
		{"team.cedar", owner, source(workload.FromIndex, "", "six"), "deny"},
		{"team.cedar", agent, source(workload.FromRegistry, "registry.example.com", "registry.example.com/tools/x"), "allow team-registry"},
	} {
		if got := summary(load(t, c.policy).Bind(c.actor, c.source)); got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestApprove(t *testing.T) {
	for i, c := range []struct {
		policy   string
		approval Approval
		want     string
	}{
		{Default, Approval{owner, owner, "flag", 0}, "allow local-user"},
		{Default, Approval{agent, agent, "flag", 0}, "deny"},
		{"team.cedar", Approval{owner, agent, "single", 3600}, "allow operator"},
		{"team.cedar", Approval{owner, agent, "standing", 86401}, "deny at-most-a-day"},
		{"team.cedar", Approval{owner, owner, "flag", 0}, "deny no-flag two-people"},
	} {
		if got := summary(load(t, c.policy).Approve(c.approval, call(true, authority.Grants{}))); got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestMalformedPolicyNamesItsLine(t *testing.T) {
	for _, rule := range []string{
		`forbid (principal, action, resource)` + " when {",
		`Forbid (principal, action, resource);`,
		`forbid (principal, action == Action::"rnu", resource);`,
		`forbid (principal, action, resource is Mounts);`,
		`forbid (principal, action, resource is Mount) when { resource.pth == "/" };`,
		`forbid (principal, action, resource is Host) when { resource.port == "22" };`,
		`forbid (principal, action, resource is Package) unless { resource.identity == "me" };`,
		`forbid (principal, action, resource) when { "unterminated };`,
		`@id("floor:x") forbid (principal, action, resource);`,
		`forbid (principal, action, resource) when { ` + strings.Repeat("(", 100_000),
		"forbid (principal, action, resource) when { \u201cx\u201d };",
		"\x00",
		"// a comment\rforbid (principal, action, resource);",
	} {
		if _, err := check(everything+rule, nil); !fault.Is(err, fault.InvalidPolicy) || !strings.HasPrefix(err.Error(), "p.cedar:2:") {
			t.Errorf("%.90q: %v", rule, err)
		}
	}
}

func TestRuleThatFailsDenies(t *testing.T) {
	p := load(t, everything+`forbid (principal, action == Action::"run", resource) when { context.call.limits.memoryBytes * 9223372036854775807 < 0 };`)
	if got := summary(p.Run(owner, call(false, authority.Grants{}))); !strings.HasPrefix(got, "deny p.cedar:2:1 (which failed") {
		t.Error(got)
	}
}

func TestOnlyAnAbsentFileMeansTheDefault(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	if read, err := OfHome(filepath.Dir(path)); err != nil || read.Path != builtIn {
		t.Errorf("absent: %v", err)
	}
	if err := os.Symlink("moved", path); err != nil {
		t.Fatal(err)
	}
	if _, err := OfHome(filepath.Dir(path)); !fault.Is(err, fault.InvalidPolicy) {
		t.Errorf("a dangling link: %v", err)
	}
	load(t, "\ufeff"+strings.ReplaceAll(Default, "\n", "\r\n"))
}

func TestRememberedAnswersFollowTheText(t *testing.T) {
	memory := store.New(t.TempDir())
	for round := range 2 {
		for source, want := range map[string]Answer{everything: Allow, "": Deny} {
			p, err := check(source, memory)
			if err != nil {
				t.Fatal(err)
			}
			if round == 1 {
				p.parsed = nil // a remembered answer must not need it
			}
			if decision, err := p.Audit(owner); err != nil || decision.Answer() != want {
				t.Errorf("%q: %v, %v", source, decision, err)
			}
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(Default)
	f.Fuzz(func(t *testing.T, source string) {
		p, err := check(source, nil)
		if err != nil {
			return
		}
		if decision, _ := p.Run(agent, call(true, mount("/d", true))); decision.Answer() == Allow {
			t.Error("opaque code is allowed with no approval")
		}
	})
}

func BenchmarkFirstCheck(b *testing.B) {
	source := strings.Repeat(`forbid (principal, action == Action::"run", resource is Mount) when { resource.path like "/a/*" && !context.approved };`+"\n", 100)
	for b.Loop() {
		if _, err := check(source, nil); err != nil {
			b.Fatal(err)
		}
	}
}
