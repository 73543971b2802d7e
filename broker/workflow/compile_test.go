package workflow_test

import (
	"os"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/broker/workflow"
	"github.com/capbroker/capbroker/fault"
)

func (p project) compile(request workflow.Request) *workflow.Compiled {
	made, err := p.Compile(p.Context(), request)
	if p.must(err); made.Plan == nil {
		p.Fatal(made.Problems)
	}
	return made.Plan
}

func (p project) apply(plan *workflow.Compiled, want string) *workflow.Result {
	p.Helper()
	result, _ := p.Apply(p.Context(), workflow.ApplyRequest{Plan: plan, Caller: workflow.Caller{Approve: true}})
	return p.ended(result, want)
}

func TestApplyRunsExactlyThePlan(t *testing.T) {
	p := newProject(t)
	request := p.request(`{name: s, provider: text/slugify, args: [--input, '{"text": "${a}"}']}`, files(`append, out/f, "${s}"`))
	request.Inputs["a"] = "A <b>"
	plan := p.compile(request)
	p.must(plan.WriteFile("plan.json"))
	p.must(p.compile(request).WriteFile("plan.json"))
	request.Inputs["a"] = "other"
	other := p.compile(request)
	if err := other.WriteFile("plan.json"); !fault.Is(err, fault.Conflict) {
		t.Error(err)
	}
	p.expect("out", "(none)")

	p.must(os.Remove("w.md"))
	plan, err := workflow.ReadCompiled("plan.json")
	p.must(err)
	p.apply(plan, "completed 2")
	p.apply(plan, "completed 2")
	if p.expect("out/f", "a-ba-b"); p.newestRun().End.PlanDigest != plan.Digest {
		t.Error(p.newestRun().End)
	}
	unapproved, _ := p.Apply(t.Context(), workflow.ApplyRequest{Plan: plan})
	p.ended(unapproved, "rejected approval_required 1")
	swapped, _ := p.Apply(t.Context(), workflow.ApplyRequest{Plan: other, Digest: plan.Digest})
	p.ended(swapped, "failed integrity 0")

	p.must(os.Rename("out", "moved"))
	p.must(os.Symlink("moved", "out"))
	p.apply(plan, "rejected not_locked 1")
	t.Chdir("moved")
	p.apply(plan, "failed conflict 0")
}

func TestAChangedPlanIsRefused(t *testing.T) {
	p := newProject(t)
	p.must(p.compile(p.request(files("write, f, one"))).WriteFile("plan.json"))
	saved, err := os.ReadFile("plan.json")
	p.must(err)
	for _, edit := range [][2]string{{`"one"`, `"two"`}, {`"name":`, `"name": "x", "name":`}, {`"name":`, `"approve": true, "name":`}, {`"args"`, `"Args"`}} {
		p.write("edited.json", strings.Replace(string(saved), edit[0], edit[1], 1))
		if _, err := workflow.ReadCompiled("edited.json"); !fault.Is(err, fault.Integrity) {
			t.Errorf("%s: %v", edit[1], err)
		}
	}
	p.write("edited.json", "\ufeff"+strings.ReplaceAll(string(saved), "\n", "\r\n"))
	_, err = workflow.ReadCompiled("edited.json")
	p.must(err)

	made, err := p.Compile(t.Context(), p.request(`{provider: wasm, args: ["https://user:pass@host.invalid/m.wasm"]}`))
	p.must(err)
	expectProblems(t, made.Problems, "6 credential")
}
