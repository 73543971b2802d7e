package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/binders/native/files"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// Result is the document that describes a run of a workflow.
type Result struct {
	State receipts.State `json:"state"`
	// Run is nil only if nothing was recorded: the file is missing or not valid.
	Run  *receipts.WorkflowRun `json:"run"`
	Path string                `json:"path,omitempty"`
	// Output is the last step's, once all have completed.
	Output json.RawMessage `json:"output"`
	// Steps are those that were tried or refused.
	Steps []StepResult `json:"steps"`
	// Problems are all that stopped it before step one. Error is the first, or the failed step's.
	Problems []Problem    `json:"problems,omitempty"`
	Error    *fault.Error `json:"error,omitempty"`
}

// StepResult is how one step ended.
type StepResult struct {
	Step int    `json:"step"`
	Name string `json:"name,omitempty"`
	Line int    `json:"line"`
	*broker.Result
	// File is what a files step changed, or in a dry run would change.
	File *files.Change `json:"file,omitempty"`
	// Consumed says that its output is for a later step.
	Consumed bool `json:"-"`
}

func (s *step) result(of *broker.Result) StepResult {
	return StepResult{Step: s.number, Name: s.Name, Line: s.Line, Result: of, Consumed: len(s.wanted) > 0}
}

// Unstarted is the result of a workflow that failed before it was recorded.
func Unstarted(err error) *Result {
	result := &Result{Steps: []StepResult{}}
	result.fail(err)
	return result
}

func (r *Result) fail(err error) {
	failed := broker.Unstarted(err)
	r.State, r.Error, r.Output = failed.State, failed.Error, nil
	if slices.Contains([]fault.Code{fault.ApprovalRequired, fault.BadSignature, NoPreview}, r.Error.Code) {
		r.State = receipts.Rejected
	}
}

func (r *Result) stop(found problems) {
	r.Problems = found.sorted()
	r.fail(r.Problems[0].Error)
}

func (r *Result) withError() (*Result, error) {
	if r.Error != nil {
		return r, r.Error
	}
	return r, nil
}

// Execute binds and authorizes every step, and then runs them in order until one
// does not complete. There is always a Result; the error is its Error.
func (e *Engine) Execute(ctx context.Context, request Request) (*Result, error) {
	r, err := e.load(request)
	if err != nil {
		return Unstarted(err).withError()
	}
	return r.execute(ctx, nil).withError()
}

func (r *run) execute(ctx context.Context, compiled *Compiled) *Result {
	result := &Result{State: receipts.Completed, Path: r.path, Steps: []StepResult{}}
	r.problems.add(0, 0, registry.CheckLabels(broker.Call{Target: broker.Target{Actor: r.Actor}, RunID: r.RunID, ThreadID: r.ThreadID}))
	if len(r.problems) > 0 {
		result.stop(r.problems)
		return result
	}
	id := receipts.NewID()
	r.RunID = cmp.Or(r.RunID, id)
	record := receipts.WorkflowRun{ID: id, RunID: r.RunID, Name: r.workflow.Name, Digest: r.workflow.Digest, DryRun: r.DryRun}
	if compiled != nil {
		record.PlanDigest = compiled.Digest
	}
	r.foresee(ctx)
	finish, err := r.start(record)
	if err != nil {
		result.fail(fmt.Errorf("cannot record the workflow's start: %w", err))
		return result
	}
	result.Run = &record

	if r.prepare(ctx, compiled); len(r.problems) == 0 {
		r.runSteps(ctx, result)
	} else {
		refused, err := r.refuse()
		result.Steps = append(result.Steps, refused...)
		if result.stop(r.problems); err != nil {
			result.fail(err)
		}
	}
	if err := finish(result.end()); err != nil {
		result.fail(fmt.Errorf("cannot record the workflow's end: %w", err))
	}
	return result
}

// prepare goes no further than the first stage that finds a problem, so nothing is
// fetched for a workflow that is known to be denied.
func (r *run) prepare(ctx context.Context, compiled *Compiled) {
	if len(r.problems) == 0 {
		r.bind(ctx, compiled)
	}
	if r.problems.add(0, 0, ctx.Err()); len(r.problems) == 0 && compiled != nil {
		r.compare(ctx, compiled)
	}
	if len(r.problems) == 0 {
		r.authorize(ctx)
	}
}

func (r *run) start(record receipts.WorkflowRun) (func(receipts.WorkflowEnd) error, error) {
	start := receipts.WorkflowStart{
		WorkflowRun: record, Actor: cmp.Or(r.Actor, r.parts.LocalUser), Inputs: map[string]digest.Digest{}, StepCount: len(r.steps), At: time.Now().UTC(),
	}
	for name, value := range r.values {
		start.Inputs[name] = digest.FromString(value)
	}
	log, err := r.parts.Registry.Ledger()
	if err != nil {
		return nil, err
	}
	return log.StartWorkflow(start)
}

func (r *Result) end() receipts.WorkflowEnd {
	reason := func(err *fault.Error) receipts.Reason { return receipts.Reason(cmp.Or(err, new(fault.Error)).Code) }
	end := receipts.WorkflowEnd{State: r.State, Reason: reason(r.Error), Steps: make([]receipts.WorkflowStep, len(r.Steps)), At: time.Now().UTC()}
	for i, s := range r.Steps {
		end.Steps[i] = receipts.WorkflowStep{Step: s.Step, Name: s.Name, State: s.State, Reason: reason(s.Error)}
		if s.Receipt != nil {
			end.Steps[i].ReceiptID = s.Receipt.ID
		}
		if s.File != nil {
			end.Steps[i].File = &s.File.FileDigests
		}
	}
	return end
}

func (r *run) runSteps(ctx context.Context, result *Result) {
	previews := map[string]*string{}
	// The result holds every step's output, so they share one limit.
	room := int64(registry.MostHeldBytes)
	for _, s := range r.steps {
		if ctx.Err() != nil {
			result.fail(ctx.Err())
			return
		}
		r.build(s, newScope(r.values), previews)
		for _, name := range s.uses {
			if _, known := r.values[name]; !known {
				r.obstruct(s, s.Line, fault.New(fault.NotFound, "${%s} finds nothing: that step's output is not JSON with such a field", name))
			}
		}
		if s.obstacle == nil {
			r.confine(s)
		}
		done := s.result(r.launch(ctx, s, max(room, 1)))
		room -= int64(len(done.Output) + len(done.Stdout) + len(done.StdoutBytes) + len(done.Stderr) + len(done.StderrBytes))
		if done.Error == nil && s.verb != nil && s.verb.writes && json.Unmarshal(done.Output, &done.File) == nil && done.File.Content != nil {
			previews[done.File.Path], done.File.Content = done.File.Content, nil
		}
		if result.Steps = append(result.Steps, done); r.Finished != nil {
			r.Finished(done)
		}
		if done.Error != nil {
			result.State, result.Error = done.State, done.Error
			return
		}
		r.keep(s, done.Result)
	}
	last := result.Steps[len(result.Steps)-1]
	if result.Output = last.Output; last.Output == nil && last.StdoutBytes == nil && r.Stdout == nil {
		result.Output, _ = json.Marshal(output(last.Result))
	}
}

func (r *run) launch(ctx context.Context, s *step, room int64) *broker.Result {
	call, err := r.hold(s)
	if s.call = (broker.Call{}); err != nil {
		return broker.Unstarted(cmp.Or(r.parts.Concealment(call, err), err))
	}
	if call.Stderr = r.Stderr; len(s.wanted) == 0 {
		call.Stdout = r.Stdout
	}
	if call.Stdout == nil || call.Stderr == nil || s.contract != nil || s.plan.Binding.Workload.Convention == workload.Call {
		call.Limits.OutputBytes = min(room, cmp.Or(call.Limits.OutputBytes, room))
	}
	result, _ := r.broker.Run(ctx, call)
	return result
}
