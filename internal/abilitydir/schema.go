package abilitydir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Schemas are the JSON Schemas of the input and, if it is described, the output.
func (m *Manifest) Schemas() (input, output json.RawMessage, err error) {
	in, err := objectSchema(m.Inputs, false)
	if err != nil {
		return nil, nil, fmt.Errorf("inputs: %w", err)
	}
	in["additionalProperties"] = false
	if input, err = encode(in); err != nil || m.Returns == nil && len(m.Outputs) == 0 {
		return input, nil, err
	}
	out, err := objectSchema(m.Outputs, true)
	if m.Returns != nil {
		out, err = m.Returns.schema()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the output: %w", err)
	}
	output, err = encode(out)
	return input, output, err
}

func objectSchema(fields []Field, requiredByDefault bool) (map[string]any, error) {
	properties, required := map[string]any{}, []string{}
	for _, field := range fields {
		if _, twice := properties[field.Name]; twice || field.Name == "" {
			return nil, fmt.Errorf("each needs a name of its own, unlike %q", field.Name)
		}
		schema, err := field.schema()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name, err)
		}
		properties[field.Name] = schema
		if *cmp.Or(field.Required, &requiredByDefault) {
			required = append(required, field.Name)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required}, nil
}

func (f Field) schema() (map[string]any, error) {
	keywords, err := plain(&f.Schema)
	schema, isMapping := keywords.(map[string]any)
	if err != nil || !isMapping && keywords != nil {
		return nil, cmp.Or(err, fmt.Errorf("line %d: schema is not a mapping", f.Schema.Line))
	}
	if schema == nil {
		schema = map[string]any{}
	}
	types := []string{"string", "number", "integer", "boolean", "array", "object", "any"}
	switch kind := cmp.Or(word(f.Type), "any"); {
	case !slices.Contains(types, kind):
		return nil, fmt.Errorf("the type %q is none of %s", f.Type, strings.Join(types, ", "))
	case kind != "any":
		schema["type"] = kind
	}
	if f.Description != "" {
		schema["description"] = strings.TrimSpace(f.Description)
	}
	if f.Default.IsZero() {
		return schema, nil
	}
	fitting := map[string][]any{
		"!!int": {"integer", "number"}, "!!float": {"number"}, "!!bool": {"boolean"}, "!!seq": {"array"}, "!!map": {"object"},
		"!!str": {"string"}, "!!timestamp": {"string"},
	}[f.Default.ShortTag()]
	if kind := schema["type"]; kind != nil && fitting != nil && !slices.Contains(fitting, kind) {
		return nil, fmt.Errorf("line %d: the default is not of the type %v; only text is quoted", f.Default.Line, kind)
	}
	schema["default"], err = plain(&f.Default)
	return schema, err
}

// JSON encodes a value of a manifest. An absent one is nil.
func JSON(node yaml.Node) (json.RawMessage, error) {
	value, err := plain(&node)
	if err != nil || node.IsZero() {
		return nil, err
	}
	return encode(value)
}

// encode leaves < and & readable.
func encode(value any) (json.RawMessage, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(encoded.Bytes()), err
}

// plain keeps dates as text and numbers exact, which decoding into any would not.
func plain(node *yaml.Node) (value any, err error) {
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.AliasNode:
		return plain(node.Alias)
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = plain(node.Content[i])
		}
		return items, err
	case node.Kind == yaml.MappingNode:
		return plainMapping(node)
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(node.Value)):
		return json.RawMessage(node.Value), nil
	case tag == "!!int" || tag == "!!float":
		return nil, fmt.Errorf("line %d: %s is not a JSON number; quote it if it is text", node.Line, node.Value)
	case tag == "!!null" || tag == "!!bool":
		err = node.Decode(&value)
		return value, err
	}
	return node.Value, nil
}

func plainMapping(node *yaml.Node) (_ any, err error) {
	members := map[string]any{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if _, twice := members[key.Value]; twice || key.Kind != yaml.ScalarNode || key.ShortTag() == "!!merge" {
			return nil, fmt.Errorf("line %d: a key is repeated, merged or not text", key.Line)
		}
		if members[key.Value], err = plain(pair[1]); err != nil {
			return nil, err
		}
	}
	return members, nil
}
