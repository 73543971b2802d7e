package registry

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	json "github.com/go-json-experiment/json/v1"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// Call is one request to run something.
type Call struct {
	Target
	Args []string
	// Input is a function's JSON input, or a command's stdin.
	Input  []byte
	Grants authority.Grants
	Limits authority.Limits
	// Isolation names a backend. The default is the first that fits.
	Isolation string

	// Contract, if set, is what an index promised about the target.
	Contract Contract

	RunID, ThreadID string
	// IdempotencyKey makes a repeat of the call return the first run's receipt.
	IdempotencyKey string

	// Approve is the actor's own approval of the call. Policy decides if it counts.
	Approve bool
	// Approver is asked if the call needs approval and has none.
	Approver Approver
	// Planned, if set, is told when downloads are over, before approval and launch.
	Planned func()

	// A nil Stdin is empty, and nil outputs are discarded.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// held is set by Hold: Grants name the very files that were authorized.
	held bool
}

// Contract holds a call to what an index said. It can only refuse.
type Contract interface {
	Ability() receipts.Ability
	// CheckBinding and CheckInput stop the call before approval. A nil input is none.
	CheckBinding(binding *binder.Binding) error
	CheckInput(input []byte) error
	// CheckOutput gets a function's value, which is nil if it gave none, or a
	// command's stdout. Its error fails the run, and may quote the output.
	CheckOutput(output []byte) error
}

// Approver decides on a call while it waits, and returns nil to refuse. An approval
// that names nobody is the local user's. Policy decides if it counts.
type Approver func(ctx context.Context, plan *Plan) (*receipts.Approval, error)

// MostHeldBytes bounds a call's input and its result, which are held in memory.
const MostHeldBytes = 256 << 20

const mostLabelBytes = 256

// checkLabels comes first, since even a refusal records them.
func (c Call) checkLabels() error {
	if slices.ContainsFunc([]string{c.Actor, c.RunID, c.ThreadID, c.IdempotencyKey}, func(label string) bool {
		return len(label) > mostLabelBytes || !utf8.ValidString(label)
	}) {
		return fault.New(fault.Usage, "an actor, run id, thread id or idempotency key is not UTF-8 text of at most %d bytes", mostLabelBytes)
	}
	return nil
}

func inputTooLarge() error {
	return fault.New(fault.TooLarge, "the input is over %d MiB", MostHeldBytes>>20).WithHint("pass large data with --mount")
}

// deliverable returns the exact bytes of input for a workload.
func (c Call) deliverable(w workload.Workload) ([]byte, error) {
	switch {
	case len(c.Input) > MostHeldBytes:
		return nil, inputTooLarge()
	case strings.Contains(strings.Join(c.Args, ""), "\x00"):
		return nil, fault.New(fault.Usage, "an argument holds a NUL").WithHint("pass binary data on stdin")
	case w.Convention == workload.Command:
		return c.Input, nil
	case len(c.Args) > 0:
		return nil, fault.New(fault.Usage, "%s is a function, so it takes no command-line arguments", w.Symbol).
			WithHint(`give them as JSON, as in --input '["text", 2]'`)
	}
	input, err := text.Decode(c.Input)
	if err == nil && len(bytes.TrimSpace(input)) > 0 && !json.Valid(input) {
		err = json.Unmarshal(input, new(json.RawMessage))
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "the input is not JSON: %w", err).
			WithHint(`give an array of positional arguments or an object of named ones, as in --input '["text", 2]'`)
	}
	return input, nil
}
