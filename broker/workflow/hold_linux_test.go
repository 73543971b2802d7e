package workflow_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/broker/workflow"
)

func TestAStepGetsOnlyTheFilesThatWereAuthorized(t *testing.T) {
	p := newProject(t, allow("ln", "cat"))
	p.write("src.txt", "source")
	link := func(to string) string {
		return `{binary: ln, with: [--mount, "./out:/work:rw"], args: [-sf, ` + to + `, later]}`
	}
	for _, c := range []struct {
		exists bool
		steps  []string
	}{
		{false, []string{link("../src.txt"), files("write, out/later, overwritten")}},
		{true, []string{link("../src.txt"), files("write, out/later, overwritten")}},
		{false, []string{link(".."), files("write, out/later/src.txt, overwritten")}},
		{false, []string{link(".."), `{binary: cat, with: [--mount, "./out/later:/work:rw"], args: [src.txt]}`}},
		{true, []string{link("../src.txt"), `{binary: cat, with: [--secret, "T=file:out/later"], args: []}`}},
	} {
		request := p.request(c.steps...)
		prompted := request
		prompted.Approve, prompted.Approver = false, func(context.Context, []workflow.StepPlan) error { return nil }
		const want = "rejected policy_denied 2"
		for _, run := range []func() *workflow.Result{
			func() *workflow.Result { return p.run(request, want) },
			func() *workflow.Result { return p.run(prompted, want) },
			func() *workflow.Result { return p.apply(p.compile(request), want) },
		} {
			p.must(os.RemoveAll("out"))
			if p.write("out/other", ""); c.exists {
				p.write("out/later", "harmless")
			}
			if err := run().Error; !strings.Contains(err.Message, "now leads to") {
				t.Error(err)
			}
			p.expect("src.txt", "source")
		}
	}
}

func TestWhatEarlierStepsMakeInPlaceIsStillApproved(t *testing.T) {
	p := newProject(t, allow("cat"))
	p.write("real/old", "")
	p.must(os.Symlink("real", "link"))
	request := p.request(files("delete, link/old"), files("write, link/old, x"), files("write, link/new/f, made"),
		`{binary: cat, with: [--mount, "link/new:/work"], args: [f]}`)
	request.Approve, request.Approver = false, func(_ context.Context, steps []workflow.StepPlan) error {
		if shown := steps[3].Grants.Mounts[0].Host; shown != p.dir+"/real/new" {
			t.Error(shown)
		}
		return nil
	}
	if got := p.run(request, "completed 4").Steps[3].Stdout; got != "made" {
		t.Error(got)
	}
}

func TestADryRunSaysThatApprovingItWritesNothing(t *testing.T) {
	p := newProject(t)
	p.write("f", "a")
	request := p.request(files("replace, f, a, b"))
	request.Approve, request.DryRun = false, true
	expectProblems(t, p.run(request, "rejected approval_required 1").Problems, "6 writes nothing")
}
