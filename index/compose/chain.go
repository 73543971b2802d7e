package compose

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
)

// Chain is a plan for running contracts in order.
type Chain struct {
	Steps []Step
	// Contract describes the whole chain. It has no locator.
	Contract *index.Contract
}

// Step is one contract, and where its input comes from.
type Step struct {
	Contract *index.Contract
	// Wires is empty for the first step.
	Wires []Wire

	input, output *schema
	// supplied is this step's share of the fields of the chain's input.
	supplied map[string]json.RawMessage
	// whole is the first step's input.
	whole json.RawMessage
}

// Plan joins one or more contracts. The input is the first step's, except that a
// field which only a later step declares goes to that step.
func Plan(contracts []*index.Contract, input json.RawMessage) (*Chain, error) {
	chain := &Chain{Steps: make([]Step, len(contracts))}
	for i, contract := range contracts {
		step := Step{Contract: contract, supplied: map[string]json.RawMessage{}}
		var err error
		if step.input, err = parse(contract.Input); err == nil {
			step.output, err = parse(contract.Output)
		}
		if err != nil {
			return nil, fault.New(fault.Integrity, "%s has a malformed schema: %w", contract.ID, err)
		}
		chain.Steps[i] = step
	}
	if err := chain.share(input); err != nil {
		return nil, err
	}
	for i := 1; i < len(chain.Steps); i++ {
		step := &chain.Steps[i]
		var err error
		if step.Wires, err = link(chain.Steps[i-1].output, step.input, slices.Collect(maps.Keys(step.supplied))); err != nil {
			return nil, chain.incompatible(i, err)
		}
	}
	return chain, chain.describe()
}

func (c *Chain) incompatible(i int, why error) error {
	next := c.Steps[i].Contract.ID
	return fault.New(fault.Incompatible, "step %d (%s) cannot feed step %d (%s): %w", i, c.Steps[i-1].Contract.ID, i+1, next, why).
		WithHint("give the later step's other fields in --input, or put a step between them; `cap index show %s` gives the contract", next)
}

// share hands each field of the chain's input to the step that declares it.
func (c *Chain) share(input json.RawMessage) (err error) {
	first := &c.Steps[0]
	first.whole = input
	var given map[string]json.RawMessage
	if len(first.input.Properties) == 0 || json.Unmarshal(input, &given) != nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		var takers []int
		for i, step := range c.Steps {
			if step.input.Properties[name] != nil {
				takers = append(takers, i)
			}
		}
		switch {
		case len(takers) == 0 || takers[0] == 0:
			first.supplied[name] = given[name]
		case len(takers) == 1:
			if err := c.Steps[takers[0]].supply(name, given[name]); err != nil {
				return fault.New(fault.Usage, "%w", err).WithHint("`cap index show %s` gives the contract", c.Steps[takers[0]].Contract.ID)
			}
		default:
			return fault.New(fault.Incompatible, "the input's %q could be for step %d or step %d", name, takers[0]+1, takers[1]+1).
				WithHint("run those steps apart, or in a workflow")
		}
	}
	if len(first.supplied) < len(given) {
		first.whole, err = json.Marshal(first.supplied)
	}
	return err
}

// supply checks a later step's field now, so that no step runs in vain.
func (s *Step) supply(name string, value json.RawMessage) error {
	s.supplied[name] = value
	alone, err := json.Marshal(&schema{Properties: map[string]*schema{name: s.input.Properties[name]}, Defs: s.input.Defs})
	if err != nil {
		return err
	}
	input, _ := json.Marshal(map[string]json.RawMessage{name: value})
	_, err = (&index.Contract{ID: s.Contract.ID, Input: alone}).Accept(input)
	return err
}

// Input makes the input of step i, counted from 0, from the output of the one before.
func (c *Chain) Input(i int, previous json.RawMessage) (json.RawMessage, error) {
	if i == 0 {
		return c.Steps[0].whole, nil
	}
	input, err := carry(c.Steps[i].Wires, previous, maps.Clone(c.Steps[i].supplied))
	if err != nil {
		return nil, c.incompatible(i, err)
	}
	return input, nil
}

// describe makes the composite contract. Its id follows from the steps and their wires.
func (c *Chain) describe() (err error) {
	whole := &index.Contract{
		SpecVersion: index.SpecVersion, Version: "1.0.0", Effects: []authority.Effect{},
		Input: c.Steps[0].Contract.Input, Output: c.Steps[len(c.Steps)-1].Contract.Output,
		Behavior: index.Behavior{Deterministic: true},
	}
	var identity bytes.Buffer
	var ids, refs []string
	input := c.Steps[0].input.CloneSchemas()
	for i, step := range c.Steps {
		fmt.Fprintf(&identity, "%s %q\n", step.Contract.Fingerprint(), step.Wires)
		ids, refs = append(ids, step.Contract.ID), append(refs, step.Contract.Ref())
		whole.Effects = append(whole.Effects, step.Contract.Effects...)
		whole.Behavior.Deterministic = whole.Behavior.Deterministic && step.Contract.Behavior.Deterministic
		for _, name := range slices.Sorted(maps.Keys(step.supplied)) {
			if i > 0 {
				input.Properties[name] = step.input.Properties[name]
				input.Required = append(slices.Clip(input.Required), name)
			}
		}
	}
	if len(input.Properties) > len(c.Steps[0].input.Properties) {
		whole.Input, err = json.Marshal(input)
	}
	slices.Sort(whole.Effects)
	whole.Effects = slices.Compact(whole.Effects)
	identity.Write(whole.Input)
	whole.ID = "composite/" + digest.FromBytes(identity.Bytes()).Encoded()[:16]
	whole.Name, whole.Description = strings.Join(ids, " then "), "Runs "+strings.Join(refs, ", then ")+"."
	c.Contract = whole
	return err
}
