package builtin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// Function is one built-in.
type Function struct {
	// Version changes whenever its behaviour does.
	Version string
	// Effects are what it does, besides what its grants allow.
	Effects []authority.Effect
	// Run takes job.Input and returns a value to encode as JSON. Of the host it may
	// touch only job.Mounts, and it must return soon after ctx ends. An error with
	// the code fault.Usage means that the input is bad.
	Run func(ctx context.Context, job *isolation.Job) (any, error)
	// Changes, if set, gives the one clean guest path that Run can change for an input,
	// besides making the folders above it. The empty path is any.
	Changes func(input []byte) string
}

// Table holds functions by symbol. It is an isolation.Backend for workload.Builtin.
type Table map[string]Function

// Probe reports that nothing is enforced, as a function shares cap's process.
func (Table) Probe(context.Context) (observe.Controls, error) {
	shared := observe.Control{Mechanism: "none: cap's own code, in cap's process"}
	return observe.Controls{
		observe.Network: shared, observe.Filesystem: shared, observe.Memory: shared,
		observe.Deadline: {Mechanism: "the call ends at the deadline, and the function is asked to stop"},
	}, nil
}

// Run calls the function that the workload's Symbol names.
func (t Table) Run(ctx context.Context, job *isolation.Job) (isolation.Result, error) {
	function, ok := t[job.Workload.Symbol]
	if !ok {
		return isolation.Result{}, fault.New(fault.NoSuchSymbol, "there is no built-in %q", job.Workload.Symbol)
	}
	if len(job.Required) > 0 {
		return isolation.Result{}, fault.New(fault.Backend, "a built-in runs in cap's own process, where no %s limit can be enforced", job.Required[0]).
			WithHint("leave out --%s", flagOf(job.Required[0]))
	}
	if err := job.Admit(); err != nil {
		return isolation.Result{}, err
	}
	began := time.Now()
	bounded, cancel := context.WithTimeout(ctx, job.Limits.Timeout())
	defer cancel()
	reply, finished := await(bounded, function, job)

	result := isolation.Result{Ending: isolation.Exited, Usage: observe.Usage{WallMicros: time.Since(began).Microseconds()}}
	result.Controls, _ = t.Probe(ctx)
	const killed = 137
	switch {
	case !finished && ctx.Err() != nil:
		result.Ending, result.ExitCode = isolation.Stopped, killed
	case !finished:
		result.Ending, result.ExitCode = isolation.TimedOut, killed
	default:
		if reply.Exception != nil {
			result.ExitCode = 1
		}
		// A reply that cannot be written has passed the output limit, which the registry reports.
		_ = encode(job.Reply, reply)
	}
	return result, nil
}

func flagOf(limit observe.ControlName) string {
	if limit == observe.CPU {
		return "cpus"
	}
	return string(limit)
}

// await gives up on a function when ctx ends, unless it could still change files.
func await(ctx context.Context, function Function, job *isolation.Job) (_ workload.Reply, finished bool) {
	if ctx.Err() != nil {
		return workload.Reply{}, false
	}
	replies := make(chan workload.Reply, 1)
	go func() { replies <- call(ctx, function, job) }()
	abandon := ctx.Done()
	if slices.ContainsFunc(job.Mounts, func(m authority.Mount) bool { return m.Writable }) {
		abandon = nil
	}
	select {
	case reply := <-replies:
		return reply, reply.Exception == nil || ctx.Err() == nil
	case <-abandon:
		return workload.Reply{}, false
	}
}

func call(ctx context.Context, function Function, job *isolation.Job) (reply workload.Reply) {
	defer func() {
		if cause := recover(); cause != nil {
			reply = raise(fmt.Errorf("panic: %v", cause))
		}
	}()
	value, err := function.Run(ctx, job)
	if err != nil {
		return raise(err)
	}
	var encoded bytes.Buffer
	if err := encode(&encoded, value); err != nil {
		return raise(err)
	}
	return workload.Reply{Value: encoded.Bytes()}
}

func raise(err error) workload.Reply {
	failure, kind := fault.From(err), workload.Raised
	if failure.Code == fault.Usage {
		kind = workload.BadInput
	}
	return workload.Reply{Exception: &workload.Exception{Kind: kind, Type: string(failure.Code), Message: failure.Message}}
}

func encode(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
