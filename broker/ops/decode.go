package ops

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	json "github.com/go-json-experiment/json/v1"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/capbroker/capbroker/fault"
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
	if !json.Valid(encoded) {
		return fault.New(fault.Usage, "the request is not JSON: %w", json.Unmarshal(encoded, new(any)))
	}
	c := checker{Decoder: json.NewDecoder(bytes.NewReader(encoded))}
	c.UseNumber()
	if _, err := c.value(schema, "", false); err != nil {
		return err
	}
	if err := json.Unmarshal(encoded, request); err != nil {
		return fault.New(fault.Usage, "the request is not valid: %w", err).WithHint("%s", fault.From(err).Hint)
	}
	return nil
}

// TooLarge is the failure of a request that is over MostRequestBytes.
func TooLarge() *fault.Error {
	return fault.New(fault.TooLarge, "the request is over %d MiB", MostRequestBytes>>20).WithHint("large data can be granted as a mount")
}

// checker walks valid JSON, so reading it cannot fail.
type checker struct {
	*json.Decoder
	values int
}

func (c *checker) value(schema *jsonschema.Schema, path string, nullable bool) (present bool, _ error) {
	if c.values++; c.values > mostValues {
		return false, fault.New(fault.TooLarge, "the request has over %d fields and items", mostValues)
	}
	if schema.Type == "" {
		return true, c.Decode(new(json.RawMessage))
	}
	token, _ := c.Token()
	switch found := typeOf(token); {
	case token == nil && nullable:
		return false, nil
	case found != schema.Type && (found != "integer" || schema.Type != "number"):
		if path == "" {
			path = "the request"
		}
		return false, fault.New(fault.Usage, "%s must be of type %s, not %s", path, schema.Type, found)
	case found == "object":
		return true, c.object(schema, path)
	case found == "array":
		for i := 0; c.More(); i++ {
			if _, err := c.value(schema.Items, fmt.Sprintf("%s[%d]", path, i), false); err != nil {
				return false, err
			}
		}
		_, _ = c.Token()
	case found == "string" && len(token.(string)) > mostNameBytes && !isPayload(path):
		return false, fault.New(fault.TooLarge, "%s is over %d bytes", path, mostNameBytes)
	case schema.ContentEncoding == "base64":
		if _, err := base64.StdEncoding.DecodeString(token.(string)); err != nil {
			return false, fault.New(fault.Usage, "%s has %w", path, err)
		}
	}
	return true, nil
}

func (c *checker) object(schema *jsonschema.Schema, path string) (err error) {
	if path != "" {
		path += "."
	}
	present := map[string]bool{}
	for c.More() {
		token, _ := c.Token()
		name := token.(string)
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
		if present[name], err = c.value(member, fmt.Sprintf("%s%.80s", path, name), schema.Properties != nil); err != nil {
			return err
		}
	}
	_, _ = c.Token()
	for _, name := range schema.Required {
		if !present[name] {
			return fault.New(fault.Usage, "the field %q is missing", path+name).WithHint("%s", schema.Properties[name].Description)
		}
	}
	return nil
}

func typeOf(token json.Token) string {
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			return "object"
		}
		return "array"
	case json.Number:
		if _, err := strconv.ParseInt(string(token), 10, 64); err == nil {
			return "integer"
		}
		return "number"
	case string:
		return "string"
	case bool:
		return "boolean"
	}
	return "null"
}
