package workflow_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/workflow"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

func TestRecordsFrameTheStepsAndBindTheBytes(t *testing.T) {
	p := newProject(t)
	steps := []string{files("write, f, one"), files("replace, f, absent, x"), files("write, never, x")}
	request := p.request(steps...)
	request.Finished = func(workflow.StepResult) {
		if p.write("w.md", "changed"); p.newestRun().State != "running" {
			t.Error("it is not running")
		}
	}
	result := p.run(request, "failed exception 2")
	p.expect("never", "(none)")
	run, parsed := p.newestRun(), digest.FromString(markdown(steps...))
	if run.State != "failed" || run.Start.Digest != parsed || run.End.Digest != parsed || run.End.Steps[0].File.After != digest.FromString("one") {
		t.Errorf("%+v %+v", run.Start, run.End)
	}
	for i, step := range run.End.Steps {
		if entry, err := p.broker.Receipt(step.ReceiptID); err != nil || entry.Receipt.RunID != run.Start.RunID || entry.Receipt.State != result.Steps[i].State {
			t.Error(entry, err)
		}
	}
	if report, err := p.broker.VerifyReceipts(t.Context(), receipts.Trust{}); err != nil || report.Records != 5 {
		t.Error(report, err)
	}
}

func TestCancellationEndsTheRecord(t *testing.T) {
	p := newProject(t)
	ctx, cancel := context.WithCancel(t.Context())
	request := p.request(files("write, f, x"), files("write, never, x"))
	request.Finished = func(workflow.StepResult) { cancel() }
	result, _ := p.Execute(ctx, request)
	p.ended(result, "cancelled cancelled 1")
	if p.expect("never", "(none)"); p.newestRun().State != "cancelled" {
		t.Error(p.newestRun())
	}
}

func TestValuesAreSubstitutedOnce(t *testing.T) {
	p := newProject(t)
	request := p.request(
		`{name: got, provider: json/get, args: [--input, '{"value": {"k": "${a}", "n": ${b}}, "path": "k"}']}`,
		files(`write, f, "${got}|$${a}"`))
	const hostile = "--approve \"x\" ${b} $(id)\n@file"
	request.Inputs = map[string]string{"a": hostile, "b": "[1]"}
	p.run(request, "completed 2")
	p.expect("f", hostile+"|${a}")
	request.Inputs["b"] = `1, "k": 2`
	expectProblems(t, p.run(request, "failed usage 1").Problems, "6 is not one")
}

func TestAFieldOfAnOutput(t *testing.T) {
	p := newProject(t)
	p.write("data.json", `{"rows": [{"id": 12345678901234567890, "name": "é\n"}]}`)
	p.run(p.request(`{name: d, provider: files, args: [read, data.json]}`,
		files(`write, f, "${d.rows.0.id} ${d.rows.0.name}"`), files(`write, never, "${d.rows.1}"`)), "failed not_found 3")
	p.expect("f", "12345678901234567890 é\n")
	p.expect("never", "(none)")
}

func TestPlanReportsAllAndTouchesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a server was asked") }))
	defer server.Close()
	p := newProject(t, `forbid (principal, action, resource is Host);`)
	image := strings.TrimPrefix(server.URL, "http://") + "/image"
	request := p.request(
		files(`read, missing`), files(`write, out/f, "${a}"`), files(`read, out/f`), files(`write, ../outside, x`),
		`{binary: sh, args: []}`,
		`{provider: oci, args: ["`+image+`", --net, "api.invalid:1", --mount, "out:/out", --mount, "absent:/a"]}`,
		`{provider: wasm, args: ["`+server.URL+`/m.wasm", --mount, "`+p.dir+`/../user:/u"]}`,
		`{provider: pypi, args: ["${b}"]}`)
	p.write("../user/file", "")
	request.Inputs["c"] = ""
	plan, err := p.Plan(t.Context(), request)
	p.must(err)
	expectProblems(t, plan.Problems, "0 no input \"c\"", "6 does not exist", "7 input a is used here", "9 cap's own keys", "10 allowed_binaries",
		"11 reaching api.invalid", "11 absent does not exist", "12 outside the working folder", "13 input b")
	if plan.OK || fmt.Sprint(plan.MissingInputs) != "[a b]" || !strings.Contains(fmt.Sprint(plan.Steps[5].Unknown), "until it is bound") {
		t.Errorf("%+v", plan)
	}
	p.expect(p.home+"/log", "(none)")

	request.Inputs = map[string]string{"a": "x", "b": "y"}
	p.run(request, "failed not_found 5")
	p.expect("out", "(none)")
}

func TestAllStepsAreApprovedBeforeTheFirst(t *testing.T) {
	p := newProject(t)
	request := p.request(`{name: s, provider: text/slugify, args: [--input, '{"text": "A b"}']}`, files("write, f, x"), files(`append, f, "${s}"`))
	request.Approve = false
	approve := func(step workflow.StepResult, standing bool) {
		_, err := p.broker.Approve(broker.ApproveRequest{ReceiptID: step.Receipt.ID, Standing: standing})
		p.must(err)
	}
	for _, step := range p.run(request, "rejected approval_required 2").Steps {
		approve(step, false)
	}
	// The last step's input is not known beforehand, so one exact call cannot cover it.
	last := p.run(request, "rejected approval_required 1").Steps[0]
	if p.expect("f", "(none)"); last.Step != 3 || !strings.Contains(last.Error.Hint, "--standing") {
		t.Error(last.Error.Hint)
	}
	approve(last, true)
	p.run(request, "completed 3")
	p.expect("f", "xa-b")

	asked, answer := 0, error(fault.New(fault.ApprovalRequired, "declined"))
	request.Approver = func(_ context.Context, steps []workflow.StepPlan) error {
		asked += 10 + len(steps)
		return answer
	}
	p.run(request, "rejected approval_required 2")
	answer = nil
	if method := p.run(request, "completed 3").Steps[2].Receipt.Approval.Method; method != "prompt" || asked != 24 {
		t.Error(method, asked)
	}
	request.Actor, request.Approve = "bot", true
	p.run(request, "rejected policy_denied 2")
}

func TestADeniedCallerDoesNotLearnWhereALinkLeads(t *testing.T) {
	p := newProject(t)
	p.write("../elsewhere/f", "private")
	p.must(os.Symlink("../elsewhere", "link"))
	for actor, told := range map[string]bool{"": true, "bot": false} {
		request := p.request(files("read, link/f"), files("read, link/absent"), `{provider: text/slugify, args: [--mount, "link:/in", --input, '{"text": "a"}']}`)
		request.Actor = actor
		plan, err := p.Plan(t.Context(), request)
		p.must(err)
		result, _ := p.Execute(t.Context(), request)
		for _, answer := range []any{plan, result} {
			shown, err := json.Marshal(answer)
			if p.must(err); strings.Contains(string(shown), "elsewhere") != told {
				t.Errorf("%q is told %s", actor, shown)
			}
		}
	}
}

func TestFilesStayInsideTheRoots(t *testing.T) {
	p := newProject(t, `forbid (principal, action, resource is Mount) when { resource.path like "*/.env" };
		permit (principal, action, resource is Mount) when { resource.path like "*/shared/*" && !resource.writable };`)
	p.write("../shared/f", "shared")
	p.write("../private/f", "private")
	p.must(os.Symlink("../private", "link"))
	p.run(p.request(files("read, ../shared/f")), "completed 1")
	for _, args := range []string{"write, ../shared/f, x", "read, link/f", "write, link/new, x", "list, ../private", "write, new/.env, x", "delete, ../private/f", "read, ../home/policy.cedar"} {
		p.run(p.request(files("write, first, x"), files(args)), "rejected policy_denied 1")
	}
	p.expect("first", "(none)")

	for _, name := range []string{"../escaped", "../link/f", ".env"} {
		p.write("name", name)
		p.run(p.request(`{name: n, provider: files, args: [read, name]}`, files(`write, "out/${n}", x`)), "rejected policy_denied 2")
	}
	p.run(p.request(files("delete, link")), "completed 1")
	p.expect("../private/f", "private")
}

func TestALinkMadeDuringTheRunIsJudgedAgain(t *testing.T) {
	p := newProject(t)
	p.write("../private/f", "private")
	p.write("f", "")
	request := p.request(files("list, ."), files("write, f, x"))
	request.Finished = func(step workflow.StepResult) {
		if step.Step == 1 {
			p.must(os.Remove("f"))
			p.must(os.Symlink("../private/f", "f"))
		}
	}
	p.run(request, "rejected policy_denied 2")
	p.expect("../private/f", "private")
}

func TestDryRun(t *testing.T) {
	p := newProject(t, `forbid (principal, action, resource is Mount) when { resource.path like "*/fixed" && resource.writable };`)
	p.write("c.yaml", "a: 1 # one\n")
	p.write("fixed", "a")
	edits := []string{files("yaml, set, c.yaml, a, 2"), files("replace, c.yaml, '2 # one', '2 # two'"), files("read, c.yaml")}
	dry := func(want string, steps ...string) *workflow.Result {
		request := p.request(steps...)
		request.DryRun = true
		return p.run(request, want)
	}
	preview := dry("completed 3", edits...)
	if string(preview.Output) != `"a: 2 # two\n"` || !strings.Contains(preview.Steps[0].File.Diff, "-a: 1 # one\n+a: 2 # one\n") || preview.Steps[0].Receipt.Grants.Mounts[0].Writable {
		t.Errorf("%s %+v", preview.Output, preview.Steps[0].File)
	}
	for _, step := range []string{files("append, c.yaml, x"), `{provider: oci, args: ["./image", --mount, ".:/w:rw"]}`, `{provider: oci, args: ["./image", --secret, "T=env:T@api.invalid"]}`} {
		dry("rejected no_preview 1", edits[0], step)
	}
	dry("rejected policy_denied 1", files("replace, fixed, a, b"))
	p.expect("c.yaml", "a: 1 # one\n")
	if written := p.run(p.request(edits...), "completed 3"); written.Steps[1].File.FileDigests != preview.Steps[1].File.FileDigests {
		t.Error(written.Steps[1].File)
	}
}
