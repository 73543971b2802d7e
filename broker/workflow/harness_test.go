package workflow_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/workflow"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// project is a working folder, with a broker whose home lies beside it.
type project struct {
	*testing.T
	*workflow.Engine
	broker    *broker.Broker
	dir, home string
}

func newProject(t *testing.T, rules ...string) project {
	base := home.Locate(t.TempDir())
	p := project{T: t, dir: base + "/project", home: base + "/home"}
	p.write(p.home+"/policy.cedar", policy.Default+strings.Join(rules, "\n"))
	p.write(p.dir+"/.git", "")
	t.Chdir(p.dir)
	t.Setenv("HOME", base+"/user")
	var err error
	p.broker, err = broker.Open(broker.Config{Home: p.home, Project: "."})
	p.must(err)
	t.Cleanup(func() { p.broker.Close() })
	p.Engine = workflow.New(p.broker)
	return p
}

func (p project) must(err error) {
	if p.Helper(); err != nil {
		p.Fatal(err)
	}
}

func (p project) write(path, content string) {
	p.must(os.MkdirAll(filepath.Dir(path), 0o755))
	p.must(os.WriteFile(path, []byte(content), 0o644))
}

// expect takes "(none)" for a file that does not exist.
func (p project) expect(path, want string) {
	p.Helper()
	got, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		got = []byte("(none)")
	}
	if string(got) != want {
		p.Errorf("%s holds %q, not %q", path, got, want)
	}
}

// markdown declares the optional inputs a and b, and has the first step on line 6.
func markdown(steps ...string) string {
	return "# Title\n```runtime\nversion: v1\ninputs: {a: , b: }\nworkflow:\n- " + strings.Join(steps, "\n- ") + "\n```\n"
}

func files(args string) string { return "{provider: files, args: [" + args + "]}" }

func (p project) request(steps ...string) workflow.Request {
	p.write("w.md", markdown(steps...))
	return workflow.Request{Workflow: "w.md", Inputs: map[string]string{}, Caller: workflow.Caller{Approve: true}}
}

// run expects the state, the error's code and the number of steps, as "failed exception 2".
func (p project) run(request workflow.Request, want string) *workflow.Result {
	p.Helper()
	result, _ := p.Execute(p.Context(), request)
	return p.ended(result, want)
}

func (p project) ended(result *workflow.Result, want string) *workflow.Result {
	p.Helper()
	got := string(result.State)
	if result.Error != nil {
		got += " " + string(result.Error.Code)
	}
	if got = fmt.Sprint(got, " ", len(result.Steps)); got != want {
		p.Fatalf("it ended as %s, not %s: %v", got, want, result.Error)
	}
	return result
}

func (p project) newestRun() *ledger.Workflow {
	audit, err := p.broker.Audit("")
	p.must(err)
	runs, err := audit.Workflows(1)
	p.must(err)
	return runs[0]
}

// expectProblems takes each as "LINE part of its message".
func expectProblems(t *testing.T, problems []workflow.Problem, want ...string) {
	t.Helper()
	for i, problem := range problems {
		line, part := "", ""
		if i < len(want) {
			line, part, _ = strings.Cut(want[i], " ")
		}
		if line != fmt.Sprint(problem.Line) || !strings.Contains(problem.Message+" "+problem.Hint, part) {
			t.Errorf("problem %d is on line %d: %s (%s)", i, problem.Line, problem.Message, problem.Hint)
		}
	}
	if len(problems) < len(want) {
		t.Errorf("not found: %q", want[len(problems):])
	}
}
