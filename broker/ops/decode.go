package ops

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rawjson"
)

const (
	// mostValues bounds the fields and items of a request, its input aside.
	mostValues = 100_000
	// mostNameBytes bounds the strings that name something, as receipts keep them for good.
	mostNameBytes = 4096
)

// isPayload reports whether a field is only handed to the guest.
func isPayload(path string) bool {
	return strings.HasPrefix(path, "stdin") || strings.HasPrefix(path, "args[") || strings.HasPrefix(path, "grants.env.")
}

// Decode reads a request that has exactly the fields of a request schema: in its
// case, and once each. A null field is an absent one, and an empty request is {}.
func Decode(encoded []byte, schema *jsonschema.Schema, request any) error {
	if len(encoded) > MostRequestBytes {
		return TooLarge()
	}
	if encoded = bytes.TrimSpace(encoded); len(encoded) == 0 || string(encoded) == "null" {
		encoded = []byte("{}")
	}
	if !utf8.Valid(encoded) {
		return fault.New(fault.Usage, "the request is not UTF-8")
	}
	c := checker{Reader: rawjson.NewReader(encoded)}
	if carrier, ok := request.(interface{ bulk() setters }); ok {
		c.bulk = carrier.bulk()
	}
	if _, err := c.value(schema, "", false); cmp.Or(err, c.End()) != nil {
		if notJSON := json.Unmarshal(encoded, new(json.RawMessage)); notJSON != nil {
			return fault.New(fault.Usage, "the request is not JSON: %w", notJSON)
		}
		return err
	}
	if err := json.Unmarshal(rawjson.Replace(encoded, "null", c.lifted...), request); err != nil {
		return fault.New(fault.Usage, "the request is not valid: %w", err).WithHint("%s", fault.From(err).Hint)
	}
	for i, path := range c.liftedPaths {
		if err := c.bulk[path](c.lifted[i].Bytes()); err != nil {
			return fault.New(fault.Usage, "%s has %w", path, err)
		}
	}
	return nil
}

// setters take the JSON of the fields that can be large, which is then not scanned again.
type setters map[string]func(value []byte) error

// unquote is for a string that the checker has read. Half a surrogate pair becomes U+FFFD.
func unquote(value []byte) []byte {
	text, _ := jsontext.AppendUnquote(nil, value)
	return text
}

// TooLarge is the failure of a request that is over MostRequestBytes.
func TooLarge() *fault.Error {
	return fault.New(fault.TooLarge, "the request is over %d MiB", MostRequestBytes>>20).WithHint("large data can be granted as a mount")
}

// checker holds a request to its schema, and finds the fields that have setters.
type checker struct {
	rawjson.Reader
	values      int
	bulk        setters
	lifted      []rawjson.Span
	liftedPaths []string
}

func (c *checker) value(schema *jsonschema.Schema, path string, nullable bool) (present bool, _ error) {
	if c.values++; c.values > mostValues {
		return false, fault.New(fault.TooLarge, "the request has over %d fields and items", mostValues)
	}
	switch kind := c.PeekKind(); {
	case kind == '{' && schema.Type == "object":
		return true, c.object(schema, path)
	case kind == '[' && schema.Type == "array":
		return true, c.array(schema, path)
	}
	span, err := c.Next()
	if err != nil {
		return false, err
	}
	value := span.Bytes()
	switch found := typeOf(value); {
	case schema.Type == "":
	case found == "null" && nullable:
		return false, nil
	case found != schema.Type && (found != "integer" || schema.Type != "number"):
		return false, fault.New(fault.Usage, "%s must be of type %s, not %s", cmp.Or(path, "the request"), schema.Type, found)
	case found == "string" && len(value) > mostNameBytes && !isPayload(path) && len(unquote(value)) > mostNameBytes:
		return false, fault.New(fault.TooLarge, "%s is over %d bytes", path, mostNameBytes)
	}
	if c.bulk[path] != nil {
		c.lifted, c.liftedPaths = append(c.lifted, span), append(c.liftedPaths, path)
	}
	return true, nil
}

func (c *checker) array(schema *jsonschema.Schema, path string) error {
	_, err := c.ReadToken()
	for i := 0; err == nil && c.PeekKind() != ']'; i++ {
		_, err = c.value(schema.Items, fmt.Sprintf("%s[%d]", path, i), false)
	}
	if err == nil {
		_, err = c.ReadToken()
	}
	return err
}

func (c *checker) object(schema *jsonschema.Schema, path string) error {
	if path != "" {
		path += "."
	}
	present := map[string]bool{}
	err := c.Members(func(name string) (err error) {
		member := schema.Properties[name]
		if schema.Properties == nil {
			member = schema.AdditionalProperties
		}
		if len(name) > mostNameBytes {
			return fault.New(fault.TooLarge, "the name of the field %.80q is over %d bytes", path+name, mostNameBytes)
		}
		if member == nil {
			return fault.New(fault.Usage, "there is no field %.80q", path+name).WithHint("the fields are %s", strings.Join(schema.PropertyOrder, ", "))
		}
		if _, twice := present[name]; twice {
			return fault.New(fault.Usage, "the field %.80q is given twice", path+name)
		}
		present[name], err = c.value(member, fmt.Sprintf("%s%.80s", path, name), schema.Properties != nil)
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range schema.Required {
		if !present[name] {
			return fault.New(fault.Usage, "the field %q is missing", path+name).WithHint("%s", schema.Properties[name].Description)
		}
	}
	return nil
}

func typeOf(value jsontext.Value) string {
	switch value.Kind() {
	case '{':
		return "object"
	case '[':
		return "array"
	case '0':
		if _, err := strconv.ParseInt(string(value), 10, 64); err == nil {
			return "integer"
		}
		return "number"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	}
	return "null"
}
