package broker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// ForEntry aims a call at a contract that has already been found, so that what runs
// is what was shown, whatever the sources hold by then.
func ForEntry(call Call, entry index.Entry) Call {
	call.Locator, call.Contract = entry.Ref(), &promise{entry: entry}
	return call
}

// resolveAbility turns a target that is an ability's id into its locator and symbol.
// It leaves any other alone, and gives no entry.
func (b *Broker) resolveAbility(ctx context.Context, target *Target, entry *index.Entry) (*index.Entry, error) {
	if entry == nil {
		if !index.IsRef(target.Locator) {
			return nil, b.bareName(ctx, *target)
		}
		found, err := b.Catalog(ctx, *target).Resolve(target.Locator)
		if err != nil {
			return nil, err
		}
		entry = &found
	}
	if target.Symbol != "" && target.Symbol != entry.Symbol {
		return nil, fault.New(fault.Usage, "the contract of %s says what to call", entry.ID).WithHint("leave out --symbol")
	}
	target.Locator, target.Symbol = entry.Target(), entry.Symbol
	if entry.Source.Kind != index.Configured || entry.Dir != "" {
		return entry, nil
	}
	source, err := b.registry.Origin(*target)
	if err == nil && (source.Kind == workload.FromFile || source.Kind == workload.FromUnknown) {
		err = fault.New(fault.PolicyDenied, "the index %s points %s at %s, which may be on this machine", entry.Source.Location, entry.ID, binder.Redact(entry.Locator)).
			WithHint("an index on a server can name only what is on a server; tell its publisher")
	}
	return entry, err
}

// aim resolves a target if it is an ability's id, and gives it the lock's pins.
func (b *Broker) aim(ctx context.Context, target *Target, found *index.Entry) (*index.Entry, error) {
	entry, err := b.resolveAbility(ctx, target, found)
	if err != nil {
		return nil, err
	}
	if entry == nil {
		return nil, b.pin(target)
	}
	return entry, b.pin(target, entry.Ref(), entry.ID)
}

// prepare makes a call ready for the registry. It gives no promise unless the call names an ability.
func (b *Broker) prepare(ctx context.Context, call *Call) (*promise, error) {
	var found *index.Entry
	if earlier, ok := call.Contract.(*promise); ok {
		found = &earlier.entry
	}
	entry, err := b.aim(ctx, &call.Target, found)
	if err != nil || entry == nil {
		return nil, err
	}
	if len(call.Args) > 0 {
		return nil, fault.New(fault.Usage, "%s is an ability, so it takes no command-line arguments", entry.ID).
			WithHint("give its input as JSON with --input; `cap index show %s` has an example", entry.ID)
	}
	p := &promise{entry: *entry, callersStdout: cmp.Or(call.Stdout, io.Discard)}
	input, err := entry.Accept(call.Input)
	if p.badInput = err; err == nil {
		call.Input = input
	}
	call.Args, call.Stdin, call.Stdout, call.Contract = entry.Args, nil, p, p
	return p, nil
}

// promise holds one call to its contract. It is a registry.Contract.
type promise struct {
	entry    index.Entry
	badInput error

	isCommand bool
	// A command's stdout is held back, since it becomes the value.
	stdout        bytes.Buffer
	callersStdout io.Writer
	value         json.RawMessage
}

func (p *promise) Ability() receipts.Ability {
	return receipts.Ability{ID: p.entry.ID, Version: p.entry.Version, Digest: p.entry.Fingerprint()}
}

func (p *promise) CheckBinding(binding *binder.Binding) error {
	p.isCommand = binding.Workload.Convention == workload.Command
	return p.entry.CheckBinding(binding)
}

func (p *promise) CheckInput([]byte) error { return p.badInput }

func (p *promise) Write(stdout []byte) (int, error) {
	if p.isCommand {
		return p.stdout.Write(stdout)
	}
	return p.callersStdout.Write(stdout)
}

func (p *promise) CheckOutput(output []byte) (err error) {
	if p.value = output; p.isCommand {
		p.value, err = p.entry.Value(output)
	} else if output == nil {
		err = errors.New("the function ended without a value")
	}
	if err != nil {
		return err
	}
	return p.entry.CheckOutput(p.value)
}

// settle gives the caller a command's value or, if there is none, what it printed.
func (p *promise) settle(result *Result) {
	if result.Error == nil {
		result.Output = p.value
		return
	}
	if p.stdout.Len() > 0 {
		_, _ = p.stdout.WriteTo(p.callersStdout) // the run has failed already
	}
	if result.Exception != nil && result.Error.Hint != "" {
		result.Error = result.Error.WithHint("`cap index show %s` gives the contract", p.entry.ID)
	}
}
