package builtin_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/builtin"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

type body = func(context.Context, *isolation.Job) (any, error)

func run(ctx context.Context, function body, adjust func(*isolation.Job)) (isolation.Result, string, error) {
	var reply bytes.Buffer
	job := &isolation.Job{Workload: workload.Workload{Symbol: "f"}, Limits: authority.Limits{}.WithDefaults(), Reply: &reply, Admit: func() error { return nil }}
	if adjust != nil {
		adjust(job)
	}
	result, err := builtin.Table{"f": {Run: function}}.Run(ctx, job)
	return result, reply.String(), err
}

func TestNothingRunsUnlessAdmittedWithinEnforceableLimits(t *testing.T) {
	for name, adjust := range map[string]func(*isolation.Job){
		"not admitted":   func(job *isolation.Job) { job.Admit = func() error { return errors.New("no") } },
		"required limit": func(job *isolation.Job) { job.Required = []observe.ControlName{observe.Memory} },
		"other symbol":   func(job *isolation.Job) { job.Workload.Symbol = "g" },
	} {
		ran := false
		if _, _, err := run(t.Context(), func(context.Context, *isolation.Job) (any, error) { ran = true; return 1, nil }, adjust); err == nil || ran {
			t.Errorf("%s: ran is %t, and the error %v", name, ran, err)
		}
	}
}

func giving(value any, err error) body {
	return func(context.Context, *isolation.Job) (any, error) { return value, err }
}

func TestReplies(t *testing.T) {
	for want, function := range map[string]body{
		`{"value":"<b>"}`:    giving("<b>", nil),
		`{"value":null}`:     giving(nil, nil),
		`"kind":"bad_input"`: giving(nil, fault.New(fault.Usage, "bad")),
		"panic: oops":        func(context.Context, *isolation.Job) (any, error) { panic("oops") },
	} {
		result, reply, err := run(t.Context(), function, nil)
		if err != nil || !strings.Contains(reply, want) {
			t.Errorf("want %s, got %s and %v", want, reply, err)
		}
		for name, control := range result.Controls {
			if control.Enforced {
				t.Errorf("%s is attested", name)
			}
		}
	}
}

func TestTheDeadlineEndsTheCallOfAStuckFunction(t *testing.T) {
	stuck := func(context.Context, *isolation.Job) (any, error) { <-t.Context().Done(); return 1, nil }
	result, reply, err := run(t.Context(), stuck, func(job *isolation.Job) { job.Limits.TimeoutMillis = 1 })
	if result.Ending != isolation.TimedOut || reply != "" || err != nil {
		t.Error(result, reply, err)
	}
}

func TestAFunctionThatCanWriteIsWaitedFor(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	late := func(ctx context.Context, _ *isolation.Job) (any, error) {
		cancel()
		<-ctx.Done()
		return "written", nil
	}
	result, reply, _ := run(ctx, late, func(job *isolation.Job) { job.Mounts = []authority.Mount{{Writable: true}} })
	if result.Ending != isolation.Exited || !strings.Contains(reply, "written") {
		t.Error(result, reply)
	}
}
