package ops

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/capbroker/capbroker/authority"
)

// SchemaOf derives the JSON Schema of a type that an operation takes or gives.
// Its objects allow more fields, since a response may gain some.
func SchemaOf(t reflect.Type) *jsonschema.Schema {
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage]():       {},
		reflect.TypeFor[[]byte]():                {Types: []string{"null", "string"}, ContentEncoding: "base64"},
		reflect.TypeFor[authority.Destination](): {Type: "string"},
	}})
	if err != nil {
		panic(err) // the types are fixed when cap is built
	}
	walk(schema, func(s *jsonschema.Schema) {
		if s.Properties != nil {
			s.AdditionalProperties = nil
		} else if s.Type == "object" {
			s.Type, s.Types = "", []string{"null", "object"} // a nil map
		}
	})
	return schema
}

func walk(s *jsonschema.Schema, visit func(*jsonschema.Schema)) {
	if s == nil {
		return
	}
	visit(s)
	walk(s.Items, visit)
	walk(s.AdditionalProperties, visit)
	for _, property := range s.Properties {
		walk(property, visit)
	}
}

// requestSchema keeps only the fields that are described here. So one that is added
// to a type of the broker is not thereby open to callers.
func requestSchema(t reflect.Type) *jsonschema.Schema {
	schema, described := SchemaOf(t), fields()
	maps.DeleteFunc(schema.Properties, func(name string, _ *jsonschema.Schema) bool { return described[name] == "" })
	schema.PropertyOrder = slices.DeleteFunc(schema.PropertyOrder, func(name string) bool { return described[name] == "" })
	for name, property := range schema.Properties {
		property.Description = described[name]
	}
	walk(schema, func(s *jsonschema.Schema) {
		// Some model providers refuse a list of types.
		if len(s.Types) == 2 {
			s.Type, s.Types = s.Types[1], nil
		}
		if s.Properties != nil {
			s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
			s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return s.Properties[name].Type == "boolean" })
		}
	})
	return schema
}

func fields() map[string]string {
	return map[string]string{
		"locator":        "An ability's id (text/slugify), a wheel (pypi:inflection, pypi:pyjwt[crypto]>=2), an image (oci:busybox:1.36) or a WASM module (wasm:HOST/REPO:TAG).",
		"symbol":         "The function or export to call: a bare name or a dotted path. Leave it out for an ability or a command.",
		"runtime":        "The locator of the image that holds a wheel's interpreter.",
		"platform":       "OS/ARCH to bind for.",
		"noDeps":         "Bind a wheel without its dependencies.",
		"locked":         "Refuse anything that the broker's lock does not pin.",
		"refresh":        "Resolve again, however recently it was done.",
		"offline":        "Use only what is stored.",
		"args":           "A command's arguments. There is no shell.",
		"stdin":          "Text for a command's stdin.",
		"stdinBase64":    "Bytes for a command's stdin.",
		"input":          `The input as a JSON value, not as a string of JSON. An ability takes what its schema says. A function takes an array (positional), an object (named) or {"args":[],"kwargs":{}}.`,
		"grants":         "What the guest may reach: by default nothing. Any grant needs approval, and mounts and secrets also need a rule of policy. net lists HOST[:PORT].",
		"limits":         "By default 120 s, 512 MiB, 64 processes, 1 CPU and 8 MiB of output.",
		"runId":          "The id of a larger run, for the receipt.",
		"threadId":       "The id of a conversation, for the receipt.",
		"idempotencyKey": "Run at most once for this key. A repeat gives the first receipt, without its output.",
		"text":           "What is wanted, in a few plain words.",
		"query":          "Words that the functions should match.",
		"limit":          "The most to list, up to 1000.",
		"before":         "List what is older than the receipt with this id.",
		"filter":         "A receipt matches every field, and any of a field's values, in which * is any text. since and until take 7d, 2026-03-01 or RFC 3339. package and digest also match dependencies and runtimes. host is one that was reached, and blocked one that was not.",
		"id":             "A receipt's id.",
		"standing":       "Cover any arguments and input, any number of times. Otherwise it covers the exact call, once.",
		"lastsSeconds":   "How long the approval lasts: by default an hour.",
		"state":          "completed or failed.",
		"note":           "For the log: how the outcome is known, or why the call is refused. The call's actor can read it.",
		"approvalId":     "An approval's id.",
	}
}
