package broker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// ReplayRequest supplies what a receipt holds only as digests.
type ReplayRequest struct {
	// ReceiptID may be the start of an id.
	ReceiptID string
	Args      []string
	Env       map[string]string
	Input     []byte
	// Stdin is read only if the run had some, and Input does not stand for it.
	Stdin io.Reader
	// RepeatEffects must be set for a call that can write files or reach hosts.
	RepeatEffects bool

	// These are as in a Call.
	Approve, Offline bool
	Approver         Approver
	Planned          func()
}

// Replay is a new run, set beside the one that it repeats.
type Replay struct {
	*Result
	Original string       `json:"original"`
	Matches  bool         `json:"matches"`
	Compared []Comparison `json:"compared"`
}

// Comparison is one thing about two runs.
type Comparison struct {
	What string `json:"what"`
	Then string `json:"then"`
	Now  string `json:"now"`
	// Decides is false for what is no part of the output, such as stderr.
	Decides bool `json:"decides"`
}

// Replay runs a receipt's binding again as the local user, with its grants and
// limits, through Run. The new receipt's run id is "replay-" and the old one's id.
//
// An error means that nothing could be compared. With it, there is a Replay only
// if the attempt got as far as Run.
func (b *Broker) Replay(ctx context.Context, request ReplayRequest) (*Replay, error) {
	entry, err := b.Receipt(request.ReceiptID)
	if err != nil {
		return nil, err
	}
	then := entry.Receipt
	call, err := request.call(then)
	if err != nil {
		return nil, err
	}
	if err := b.aimReplay(ctx, &call, then, request.Stdin); err != nil {
		return nil, err
	}
	result, err := b.Run(ctx, call)
	replay := &Replay{Result: result, Original: then.ID}
	if result.Receipt == nil || !ranToItsEnd(result.Receipt) {
		return replay, err
	}
	replay.Compared = compareRuns(then, result.Receipt)
	replay.Matches = !slices.ContainsFunc(replay.Compared, func(c Comparison) bool { return c.Decides && c.Then != c.Now })
	return replay, nil
}

func ranToItsEnd(r *receipts.Receipt) bool {
	_, seen := r.Streams["stdout"]
	return seen && (r.State == receipts.Completed || r.State == receipts.Failed)
}

// call checks all that needs no binding.
func (request ReplayRequest) call(then *receipts.Receipt) (Call, error) {
	grants := authority.Grants{Mounts: then.Grants.Mounts, Net: then.Grants.Net, Secrets: then.Grants.Secrets, Env: request.Env}
	var args []byte
	for _, word := range request.Args {
		args = append(append(args, word...), 0)
	}
	switch {
	case !ranToItsEnd(then):
		return Call{}, fault.New(fault.Conflict, "run %s has no output to compare: it is %s (%s)", then.ID, then.State, then.Reason).
			WithHint("make the call anew with `cap run`")
	case then.Ability == nil && !same(args, then.Streams["args"]): // an ability's are its contract's
		return Call{}, notAsRecorded("the arguments are", args, then.Streams["args"]).WithHint("give the same words after --")
	case !registry.HadVariables(then, request.Env):
		return Call{}, fault.New(fault.Usage, "the variables are not those of the receipt, which has %s", cmp.Or(strings.Join(then.Grants.Env, ", "), "none")).
			WithHint("give each with the same value, as --env NAME=VALUE")
	case grants.ChangesWorld() && !request.RepeatEffects:
		return Call{}, fault.New(fault.Usage, "run %s could write files or reach hosts, and a replay would do so again", then.ID).
			WithHint("read its grants with `cap receipts show`, and add --repeat-effects")
	}
	target := Target{
		Locator: then.Locator, Symbol: then.Symbol, Offline: request.Offline, Locked: true,
		Pins: registry.Pins(&binder.Binding{Materials: then.Materials}),
	}
	target.NoDeps = !slices.ContainsFunc(then.Materials, func(m workload.Material) bool { return m.Role == workload.Dependency })
	if scheme, _, _ := strings.Cut(then.Locator, ":"); then.Ability != nil {
		target.Locator, target.Symbol, target.NoDeps = strings.TrimSuffix(then.Ability.ID+"@"+then.Ability.Version, "@"), "", false
	} else if then.Source.Kind == workload.FromFile {
		// The path was relative to a folder that the receipt does not name.
		target.Locator = scheme + ":" + then.Source.Name
	}
	return Call{
		Target: target, Args: request.Args, Input: request.Input, Grants: grants, Limits: asAsked(then.Limits), RunID: "replay-" + then.ID,
		Approve: request.Approve, Approver: request.Approver, Planned: request.Planned, Stdout: io.Discard, Stderr: io.Discard,
	}, nil
}

// asAsked leaves out the limits that are defaults, since a backend refuses one that is asked for and that it cannot hold.
func asAsked(applied authority.Limits) authority.Limits {
	usual := authority.Limits{}.WithDefaults()
	return authority.Limits{
		TimeoutMillis: unless(applied.TimeoutMillis, usual.TimeoutMillis), MemoryBytes: unless(applied.MemoryBytes, usual.MemoryBytes),
		Pids: unless(applied.Pids, usual.Pids), CPUs: unless(applied.CPUs, usual.CPUs), OutputBytes: applied.OutputBytes,
		ScratchBytes: unless(applied.ScratchBytes, authority.Limits{MemoryBytes: applied.MemoryBytes}.WithDefaults().ScratchBytes),
	}
}

func unless[N int64 | float64](limit, usual N) N {
	if limit == usual {
		return 0
	}
	return limit
}

// aimReplay gives the call its stdin, once a plan shows the receipt's binding and input.
func (b *Broker) aimReplay(ctx context.Context, call *Call, then *receipts.Receipt, stdin io.Reader) error {
	plan, err := b.Plan(ctx, *call)
	switch {
	case err != nil:
		return err
	case plan.Binding == nil:
		return plan.Obstacles[0]
	case plan.BindingDigest != then.BindingDigest:
		return fault.New(fault.Conflict, "%s now gives the binding %s, not the receipt's %s", call.Locator, plan.BindingDigest, then.BindingDigest).
			WithHint("its contract or binder has changed; replay it with the release of cap and the index that ran it")
	}
	const inputHint = "give the same bytes with --input JSON, @FILE or -; spacing and a final newline count"
	input := plan.Payload().Input
	want, recorded := then.Streams["input"]
	if recorded && !same(input, want) {
		return notAsRecorded("the input is", input, want).WithHint(inputHint)
	}
	isCommand, took := plan.Binding.Workload.Convention == workload.Command, then.Streams["stdin"]
	if recorded && isCommand {
		return nil
	}
	if isCommand && input != nil {
		stdin, call.Input = bytes.NewReader(input), nil
	} else if took.Size == 0 || stdin == nil {
		stdin = bytes.NewReader(nil)
	}
	content, err := io.ReadAll(io.LimitReader(stdin, min(took.Size, registry.MostHeldBytes)+1))
	switch {
	case err != nil:
		return fault.New(fault.Usage, "cannot read stdin: %w", err)
	case took.Size > registry.MostHeldBytes:
		return fault.New(fault.TooLarge, "the run's stdin is over %d MiB, which is too much to check beforehand", registry.MostHeldBytes>>20).
			WithHint("make the call anew with `cap run`, and compare the receipts")
	case int64(len(content)) > took.Size && took.Size > 0 && same(content[:took.Size], took):
		return fault.New(fault.Usage, "stdin goes on past the %d bytes that the run took", took.Size).WithHint("give only those, as with head -c %d", took.Size)
	case !same(content, took):
		return fault.New(fault.Usage, "stdin is not the receipt's, which has %s", describeBytes(took)).WithHint(inputHint)
	}
	call.Stdin = bytes.NewReader(content)
	return nil
}

func same(given []byte, recorded observe.Bytes) bool {
	return len(given) == 0 && recorded.Size == 0 || digest.FromBytes(given) == recorded.Digest
}

func notAsRecorded(subject string, given []byte, recorded observe.Bytes) *fault.Error {
	return fault.New(fault.Usage, "%s %s, but the receipt has %s", subject,
		describeBytes(observe.Bytes{Digest: digest.FromBytes(given), Size: int64(len(given))}), describeBytes(recorded))
}

func describeBytes(b observe.Bytes) string {
	if b.Size == 0 {
		return "nothing"
	}
	return fmt.Sprintf("%d bytes of %s", b.Size, b.Digest)
}

// compareRuns takes a function's value for its output, and not what it printed.
func compareRuns(then, now *receipts.Receipt) (all []Comparison) {
	compare := func(what string, decides bool, of func(*receipts.Receipt) string) {
		if c := (Comparison{what, of(then), of(now), decides}); c.Then+c.Now != "" {
			all = append(all, c)
		}
	}
	compare("binding", true, func(r *receipts.Receipt) string { return string(r.BindingDigest) })
	compare("state", true, func(r *receipts.Receipt) string { return strings.TrimSpace(string(r.State) + " " + string(r.Reason)) })
	compare("exit code", true, func(r *receipts.Receipt) string {
		if r.ExitCode == nil {
			return ""
		}
		return strconv.Itoa(*r.ExitCode)
	})
	compare("error", then.Reason == receipts.Reason(workload.Raised), func(r *receipts.Receipt) string { return r.Error })
	_, hasResult := then.Streams["result"]
	for _, name := range []string{"result", "stdout", "stderr"} {
		compare(name, name == "result" || name == "stdout" && !hasResult, func(r *receipts.Receipt) string {
			if r.Streams[name].Size == 0 {
				return ""
			}
			return describeBytes(r.Streams[name])
		})
	}
	// What a run changes depends on what its folders held, which the first run has altered.
	compare("files", false, func(r *receipts.Receipt) string {
		if len(r.Observed.Files) == 0 {
			return ""
		}
		return fmt.Sprintf("%d changes, %s", len(r.Observed.Files), digest.FromString(fmt.Sprint(r.Observed.Files)))
	})
	return all
}
