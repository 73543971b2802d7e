package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/index/compose"
	"github.com/capbroker/capbroker/index/gap"
	"github.com/capbroker/capbroker/index/search"
	"github.com/capbroker/capbroker/receipts"
)

// Intent asks for an outcome in words.
type Intent struct {
	Text string
	// Call has the input and the terms. It names no locator, symbol or arguments.
	Call Call
	// Approver, if set, is asked about a whole chain at once, in place of the call's own.
	Approver ChainApprover
}

// IntentResult is the Result of the last step that was attempted, with the streams of all.
type IntentResult struct {
	*Result
	RunID string `json:"runId,omitempty"`
	// Contract describes a chain as a whole.
	Contract *index.Contract `json:"contract,omitempty"`
	// Steps is empty if there is a Gap.
	Steps []*IntentStep `json:"steps"`
	Gap   *gap.Gap      `json:"gap,omitempty"`
}

// IntentStep is one ability that was chosen. It has no state unless it was attempted.
type IntentStep struct {
	Intent  string            `json:"intent"`
	Ability receipts.Ability  `json:"ability"`
	Source  index.Origin      `json:"source"`
	Reasons []string          `json:"reasons"`
	Wires   []compose.Wire    `json:"wires,omitempty"`
	State   receipts.State    `json:"state,omitempty"`
	Output  json.RawMessage   `json:"output,omitempty"`
	Receipt *receipts.Receipt `json:"receipt,omitempty"`

	entry index.Entry
}

func stepOf(intent string, m *search.Match) *IntentStep {
	return &IntentStep{Intent: intent, Ability: (&promise{entry: m.Entry}).Ability(), Source: m.Source, Reasons: m.Reasons, entry: m.Entry}
}

func (s *IntentStep) record(result *Result) {
	s.State, s.Output, s.Receipt = result.State, result.Output, result.Receipt
}

// Need runs the one ability that surely does what is asked. If the best match is
// weak or has an equal, it runs nothing and gives a Gap. There is always a result;
// the error is its Error.
func (b *Broker) Need(ctx context.Context, intent Intent) (*IntentResult, error) {
	result := &IntentResult{Steps: []*IntentStep{}, RunID: intent.Call.RunID}
	if _, err := b.choose(ctx, intent, []string{intent.Text}, result); err != nil {
		return result.unstarted(err)
	}
	step := result.Steps[0]
	var err error
	result.Result, err = b.Run(ctx, ForEntry(intent.Call, step.entry))
	step.record(result.Result)
	return result, err
}

func (r *IntentResult) unstarted(err error) (*IntentResult, error) {
	r.Result = Unstarted(err)
	return r, r.Error
}

// choose gives the result a step for each part of the intent, or else a gap for the first part that has no ability.
func (b *Broker) choose(ctx context.Context, intent Intent, parts []string, result *IntentResult) (contracts []*index.Contract, _ error) {
	searcher, err := b.searcher(ctx, intent.Call.Target)
	if err != nil {
		return nil, err
	}
	defer searcher.Close()
	var steps []*IntentStep
	for i, part := range parts {
		var wanted gap.Required
		fits := func(c *index.Contract) bool { return compose.Follows(contracts[i-1], c) }
		if i == 0 {
			wanted.Input = gap.SchemaOf(intent.Call.Input)
			fits = func(c *index.Contract) bool {
				_, err := c.Accept(intent.Call.Input)
				return err == nil && len(intent.Call.Input) > 0
			}
		} else {
			wanted.Input = contracts[i-1].Output
		}
		chosen, near, err := searcher.Choose(part, fits)
		if err != nil {
			return nil, err
		}
		if chosen == nil {
			var attempts []string
			if len(parts) > 1 {
				attempts = []string{fmt.Sprintf("%s: step %d has no ability", intent.Text, i+1)}
			}
			result.Gap = gap.New(part, wanted, candidates(near), attempts)
			return nil, noAbility(part, near)
		}
		steps, contracts = append(steps, stepOf(part, chosen)), append(contracts, chosen.Contract)
	}
	result.Steps = steps
	return contracts, nil
}

func candidates(near []search.Match) (lines []string) {
	for _, m := range near {
		lines = append(lines, m.Ref()+": "+strings.Join(m.Doubts, "; "))
	}
	return lines
}

func noAbility(request string, near []search.Match) error {
	hint := "`cap gap` records what is missing"
	if len(near) > 0 {
		hint = "if one of these is right, ask for it by its id; otherwise " + hint
	}
	if parts, _ := compose.Split(request); len(parts) > 1 {
		hint = "`cap compose-intent` runs several steps; " + hint
	}
	lines := append([]string{fmt.Sprintf("no ability surely does %.200q", request)}, candidates(near[:min(len(near), 3)])...)
	return fault.New(fault.NoSuchSymbol, "%s", strings.Join(lines, "\n")).WithHint("%s", hint)
}
