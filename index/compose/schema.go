package compose

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

type schema = jsonschema.Schema

// parse reads an absent schema as one that allows anything.
func parse(encoded json.RawMessage) (*schema, error) {
	parsed := new(schema)
	if len(encoded) == 0 {
		return parsed, nil
	}
	return parsed, json.Unmarshal(encoded, parsed)
}

// types is empty if the schema does not say.
func types(s *schema) []string {
	if s.Type != "" {
		return []string{s.Type}
	}
	all := slices.Clone(s.Types)
	for _, choice := range slices.Concat(s.AnyOf, s.OneOf) {
		some := types(choice)
		if len(some) == 0 {
			return s.Types
		}
		all = append(all, some...)
	}
	return all
}

func allows(s *schema, kind string) bool {
	numeric := func(kind string) bool { return kind == "integer" || kind == "number" }
	known := types(s)
	return len(known) == 0 || slices.Contains(known, kind) || numeric(kind) && slices.ContainsFunc(known, numeric)
}

func values(s *schema) []any {
	if s.Const != nil {
		return []any{*s.Const}
	}
	return s.Enum
}

func fields(s *schema) []string { return slices.Sorted(maps.Keys(s.Properties)) }

// Contradiction says why no value of the schema given can be one of the schema taken.
// It is empty unless that is known.
func Contradiction(given, taken json.RawMessage) string {
	from, badGiven := parse(given)
	to, badTaken := parse(taken)
	if badGiven != nil || badTaken != nil {
		return ""
	}
	return contradiction(from, to)
}

func contradiction(given, taken *schema) string {
	if given == nil || taken == nil {
		return ""
	}
	differ := func(a, b string) bool { return a != "" && b != "" && !strings.EqualFold(a, b) }
	isTaken := func(value any) bool {
		return slices.ContainsFunc(values(taken), func(other any) bool { return reflect.DeepEqual(value, other) })
	}
	switch kinds := types(given); {
	case len(kinds) > 0 && !slices.ContainsFunc(kinds, func(kind string) bool { return allows(taken, kind) }):
		return fmt.Sprintf("%s is not %s", strings.Join(kinds, " or "), strings.Join(types(taken), " or "))
	case differ(given.ContentMediaType, taken.ContentMediaType):
		return fmt.Sprintf("%s is not %s", given.ContentMediaType, taken.ContentMediaType)
	case differ(given.ContentEncoding, taken.ContentEncoding):
		return fmt.Sprintf("%s is not %s", given.ContentEncoding, taken.ContentEncoding)
	case len(values(given)) > 0 && len(values(taken)) > 0 && !slices.ContainsFunc(values(given), isTaken):
		return fmt.Sprintf("none of %v is among %v", values(given), values(taken))
	}
	if why := contradiction(given.Items, taken.Items); why != "" {
		return "in each item, " + why
	}
	for _, name := range fields(given) {
		if why := contradiction(given.Properties[name], taken.Properties[name]); why != "" {
			return fmt.Sprintf("in %q, %s", name, why)
		}
	}
	return ""
}
