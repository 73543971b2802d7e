package index

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/workload"
)

// inputSchema tries the output schema too, so that nothing runs whose output could not be checked.
func (c *Contract) inputSchema() (input *schema, err error) {
	if input, err = compile(c.Input); err != nil {
		return nil, fmt.Errorf("the input schema: %w", err)
	}
	if _, err = compile(c.Output); err != nil {
		return nil, fmt.Errorf("the output schema: %w", err)
	}
	return input, nil
}

// Accept checks a caller's JSON input, with its defaults applied, and returns the
// bytes that the artifact gets. No input is an empty object.
func (c *Contract) Accept(given []byte) ([]byte, error) {
	s, err := c.inputSchema()
	if err != nil {
		return nil, err
	}
	input, err := text.Decode(given)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(input)) == 0 {
		input = []byte("{}")
	}
	if err := wellFormed(input); err != nil {
		return nil, fmt.Errorf("the input is not JSON: %w", err)
	}
	if s != nil {
		input = withDefaults(s.Schema(), input)
	}
	if err := s.check(input); err != nil {
		return nil, fmt.Errorf("the input does not fit %s: %w", c.ID, err)
	}
	if c.Stdio != Text {
		return input, nil
	}
	var fields map[string]any
	_ = json.Unmarshal(input, &fields)
	if stdin, ok := fields["text"].(string); ok {
		return []byte(stdin), nil
	}
	return nil, fmt.Errorf("the input does not fit %s: field text: it must be a string", c.ID)
}

func wellFormed(encoded []byte) error {
	switch {
	case !utf8.Valid(encoded):
		return errors.New("it is not UTF-8")
	case json.Valid(encoded):
		return nil
	}
	return json.Unmarshal(encoded, new(json.RawMessage))
}

// Value is the output that a command's stdout stands for.
func (c *Contract) Value(stdout []byte) (json.RawMessage, error) {
	if c.Stdio == Text && utf8.Valid(stdout) {
		return json.Marshal(string(stdout))
	}
	if err := wellFormed(stdout); err != nil {
		return nil, fmt.Errorf("stdout is not one JSON value: %w", err)
	}
	return bytes.TrimSpace(stdout), nil
}

// CheckOutput checks a JSON value.
func (c *Contract) CheckOutput(value json.RawMessage) error {
	s, err := compile(c.Output)
	if err != nil {
		return err
	}
	return s.check(value)
}

// CheckBinding refuses other content than the contract names, and any effect that it does not list.
func (c *Contract) CheckBinding(binding *binder.Binding) error {
	if c.Digest != "" && !slices.ContainsFunc(binding.Materials, func(m workload.Material) bool {
		// A wheel's binding also has the source of its runtime, which says nothing of the wheel.
		isImage := binding.Workload.Kind == workload.Linux && len(binding.Workload.Layers) == 0
		return m.Digest == c.Digest && (m.Role == workload.Artifact || m.Role == workload.Source && isImage)
	}) {
		return fault.New(fault.Integrity, "the contract of %s names %s, but its locator gives %s", c.Ref(), c.Digest, binding.ImmutableArtifact).
			WithHint("if the change is expected, index it again with `cap index add`")
	}
	unlisted := slices.DeleteFunc(slices.Clone(binding.Authority.Effects), func(e authority.Effect) bool { return slices.Contains(c.Effects, e) })
	if len(unlisted) > 0 {
		return fault.New(fault.Integrity, "%s has effects that its contract does not list: %v", c.Ref(), unlisted).
			WithHint("if they are expected, add them to the contract's effects")
	}
	if binding.Workload.Convention == workload.Call && (c.Stdio != "" || len(c.Args) > 0) {
		return fault.New(fault.Integrity, "the contract of %s describes a command, but %s is a function", c.Ref(), binding.Workload.Symbol).
			WithHint("take args and stdio out of the contract")
	}
	return nil
}
