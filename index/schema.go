package index

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// schema is a JSON Schema that is safe to apply. A nil one allows any value.
type schema struct{ *jsonschema.Resolved }

func compile(encoded json.RawMessage) (*schema, error) {
	if encoded == nil {
		return nil, nil
	}
	var root map[string]any
	if err := json.Unmarshal(encoded, &root); err != nil {
		return nil, err
	}
	delete(root, "$id")
	if err := (&expansion{root: root}).walk(root, 0); err != nil {
		return nil, err
	}
	var parsed jsonschema.Schema
	if err := json.Unmarshal(encoded, &parsed); err != nil {
		return nil, err
	}
	resolved, err := parsed.Resolve(nil)
	return &schema{resolved}, err
}

// expansion follows a schema's references. A validator would follow a cycle of
// them for ever, and takes exponential time over some chains.
type expansion struct {
	root  any
	parts int
}

func (e *expansion) walk(node any, depth int) (err error) {
	const mostParts, mostDepth = 100_000, 100
	if e.parts++; e.parts > mostParts || depth > mostDepth {
		return fmt.Errorf("it refers to itself, or has over %d parts or %d levels", mostParts, mostDepth)
	}
	switch node := node.(type) {
	case []any:
		for i := 0; i < len(node) && err == nil; i++ {
			err = e.walk(node[i], depth+1)
		}
	case map[string]any:
		for key, member := range node {
			if ref, isText := member.(string); isText {
				member, err = e.follow(key, ref)
			}
			if err = cmp.Or(err, e.walk(member, depth+1)); err != nil {
				break
			}
		}
	}
	return err
}

func (e *expansion) follow(keyword, ref string) (any, error) {
	keyword = strings.ToLower(keyword) // the validator reads keywords in any case
	if keyword != "$ref" && keyword != "$dynamicref" && keyword != "$id" {
		return nil, nil
	}
	target := e.root
	steps, isLocal := strings.CutPrefix(ref, "#/")
	for step := range strings.SplitSeq(steps, "/") {
		object, _ := target.(map[string]any)
		target = object[step]
	}
	if keyword != "$ref" || !isLocal || target == nil || strings.ContainsAny(ref, "%~") {
		return nil, fmt.Errorf("%s %.80q: a schema can only have a $ref to a part of itself, as #/$defs/NAME", keyword, ref)
	}
	return target, nil
}

func (s *schema) check(encoded []byte) error {
	if s == nil {
		return nil
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	if err := s.Validate(withFloats(value)); err != nil {
		return byField(err)
	}
	return nil
}

// withFloats lets through the numbers that are too large for a float64.
func withFloats(value any) any {
	switch value := value.(type) {
	case json.Number:
		f, _ := strconv.ParseFloat(string(value), 64)
		return max(-math.MaxFloat64, min(f, math.MaxFloat64))
	case []any:
		for i := range value {
			value[i] = withFloats(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = withFloats(value[key])
		}
	}
	return value
}

// byField turns the validator's trail through the schema into the name of a field.
func byField(err error) error {
	var field string
	for inner := errors.Unwrap(err); inner != nil; err, inner = inner, errors.Unwrap(inner) {
		place := strings.TrimSuffix(err.Error(), ": "+inner.Error())
		steps := strings.Split(place, "/")
		if last := len(steps) - 1; last > 1 && steps[last-1] == "properties" {
			field += "." + steps[last]
		} else if steps[last] == "items" {
			field += "[]"
		}
	}
	problem := strings.NewReplacer(
		"required: missing properties:", "it lacks the fields", "unexpected additional properties", "it has the unknown fields",
		"type: <invalid reflect.Value>", "it",
	).Replace(err.Error())
	const end = 150
	if len(problem) > 2*end {
		problem = strings.ToValidUTF8(problem[:end]+" … "+problem[len(problem)-end:], "")
	}
	if field == "" {
		return errors.New(problem)
	}
	return fmt.Errorf("field %s: %s", strings.TrimPrefix(field, "."), strings.TrimPrefix(problem, "type: "))
}

// takesNull is false for a field whose null default only marks it as optional.
func takesNull(s *jsonschema.Schema) bool {
	return s.Type == "" && s.Types == nil && s.Enum == nil || slices.Contains(s.Types, "null")
}

// withDefaults adds the absent fields that have a default, and leaves every given
// value's spelling alone.
func withDefaults(s *jsonschema.Schema, encoded json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if s == nil || len(s.Properties) == 0 || json.Unmarshal(encoded, &fields) != nil || fields == nil {
		return encoded
	}
	changed := false
	for name, property := range s.Properties {
		given, isGiven := fields[name]
		if isGiven {
			fields[name] = withDefaults(property, given)
		} else if property.Default != nil && (string(property.Default) != "null" || takesNull(property)) {
			fields[name] = property.Default
		}
		changed = changed || len(fields[name]) != len(given)
	}
	if changed {
		encoded, _ = json.Marshal(fields)
	}
	return encoded
}
