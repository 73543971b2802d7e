package workflow

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
)

// Engine finds, checks and runs workflows. It is safe for concurrent use.
type Engine struct {
	broker *broker.Broker
	parts  broker.Parts
}

// New makes an engine whose steps run on b.
func New(b *broker.Broker) *Engine { return &Engine{b, b.Parts()} }

// Caller is all that the caller decides, and a workflow's file cannot.
type Caller struct {
	// Actor, Approve, Offline, Refresh, Locked and ThreadID apply to every step, as in a broker.Call.
	Actor                             string
	Approve, Offline, Refresh, Locked bool
	// RunID is by default the id of the run's records.
	RunID, ThreadID string
	// DryRun previews the steps that write, and runs the others.
	DryRun bool

	// Approver is asked once, before step one, if steps need approval and have none.
	// It returns nil to give the local user's. Policy decides if that counts.
	Approver func(ctx context.Context, steps []StepPlan) error
	// Finished, if set, is told of each step as it ends.
	Finished func(StepResult)
	// Stdout takes the output of the steps that no later one refers to. Without a
	// writer, output is held in the result.
	Stdout, Stderr io.Writer
}

// Request names a workflow, by path or by name, and gives its inputs.
type Request struct {
	Workflow string
	Inputs   map[string]string
	Caller
}

// Validation is what can be said of a workflow without inputs or policy.
type Validation struct {
	Valid bool   `json:"valid"`
	Path  string `json:"path"`
	*Workflow
	Problems []Problem `json:"problems"`
}

// Validate reports every problem of a file. It fails only if there is no file to read.
func (e *Engine) Validate(ctx context.Context, workflow string) (*Validation, error) {
	r, err := e.load(Request{Workflow: workflow})
	if err != nil {
		return nil, err
	}
	for _, s := range r.soundSteps() {
		if s.verb != nil || s.Binary != "" {
			continue
		}
		if r.build(s, newScope(nil), nil); s.call.Locator != "" {
			r.foreseeStep(ctx, s)
		}
	}
	// These are of this machine, and not of the file.
	r.problems = slices.DeleteFunc(r.problems, func(p Problem) bool { return p.Code == fault.PolicyDenied || p.Code == fault.NotFound })
	return &Validation{len(r.problems) == 0, r.path, r.workflow, r.problems.sorted()}, nil
}

// aboutProvider says what a provider can be, where a bare word is none.
func (r *run) aboutProvider(s *step, err error) error {
	if err == nil || s.scheme != "" || s.Provider == "" || strings.ContainsAny(s.Provider, "/:") {
		return err
	}
	known := r.providers()
	return suggest(invalid("there is no provider %.80q", s.Provider).
		WithHint("a provider is %s, or an ability's id; a program of this machine is written binary: NAME", strings.Join(known, ", ")), s.Provider, known)
}

// run is one use of a workflow, from its check to its end.
type run struct {
	*Engine
	Request
	workflow *Workflow
	// path is its file, and project the working folder.
	path, project string
	steps         []*step
	problems      problems
	// values has the inputs, and then the outputs that later steps refer to.
	values map[string]string
}

func (e *Engine) load(request Request) (*run, error) {
	path, err := e.find(request.Workflow)
	if err != nil {
		return nil, err
	}
	w, found, err := read(path)
	if err != nil {
		return nil, err
	}
	return e.newRun(request, path, w, found)
}

func (e *Engine) newRun(request Request, path string, w *Workflow, found problems) (*run, error) {
	project, err := workingFolder()
	r := &run{Engine: e, Request: request, workflow: w, path: path, project: project, values: map[string]string{}}
	var commands []*command
	commands, r.problems = check(w, e.parts.Registry.Schemes(), found)
	for _, c := range commands {
		r.steps = append(r.steps, &step{command: c})
	}
	return r, err
}

func workingFolder() (string, error) {
	folder, err := home.Resolve(".")
	if err != nil {
		return "", invalid("cannot use the working folder: %w", err)
	}
	return folder, nil
}
