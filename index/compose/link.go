package compose

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/capbroker/capbroker/index"
)

// Wire carries one value into a step.
type Wire struct {
	// From is a field of the previous step's output, or empty for all of it.
	From string `json:"from"`
	// To is a field of this step's input, or empty for all of it.
	To string `json:"to"`
}

// link wires an output to an input, leaving alone the fields that the caller supplies.
func link(output, input *schema, supplied []string) ([]Wire, error) {
	if len(input.Properties) == 0 {
		if why := contradiction(output, input); why != "" {
			return nil, fmt.Errorf("its output does not fit the input: %s", why)
		}
		return []Wire{{}}, nil
	}
	wanted := input.Required
	if len(wanted) == 0 {
		wanted = fields(input)
	}
	var wires []Wire
	var open []string
	for _, name := range wanted {
		switch given := output.Properties[name]; {
		case slices.Contains(supplied, name):
		case given == nil:
			open = append(open, name)
		case contradiction(given, input.Properties[name]) != "":
			return nil, fmt.Errorf("its %q does not fit the field of that name: %s", name, contradiction(given, input.Properties[name]))
		default:
			wires = append(wires, Wire{name, name})
		}
	}
	switch {
	case len(wires) > 0 && (len(open) == 0 || len(input.Required) == 0):
		return wires, nil
	case len(open) == 0:
		return nil, fmt.Errorf("no field is left for its output")
	case len(wires) > 0:
		return nil, fmt.Errorf("it does not give %q", open)
	case len(open) > 1:
		return nil, fmt.Errorf("its one output cannot fill the fields %q", open)
	}
	from, err := sourceFor(output, input.Properties[open[0]], open[0])
	return []Wire{{from, open[0]}}, err
}

// sourceFor picks the whole output if it fits, and otherwise the only field that does.
// An object of one field is only a wrapper for it.
func sourceFor(output, taken *schema, name string) (string, error) {
	why := contradiction(output, taken)
	fitting := slices.DeleteFunc(fields(output), func(field string) bool { return contradiction(output.Properties[field], taken) != "" })
	switch {
	case len(fitting) == 1 && (why != "" || len(output.Properties) == 1):
		return fitting[0], nil
	case why == "":
		return "", nil
	case len(fitting) == 0:
		return "", fmt.Errorf("its output does not fit the field %q: %s", name, why)
	}
	return "", fmt.Errorf("any of its fields %q could be %q", fitting, name)
}

// carry follows the wires. Values pass as they were written, so no digit is lost.
func carry(wires []Wire, output json.RawMessage, into map[string]json.RawMessage) (json.RawMessage, error) {
	var given map[string]json.RawMessage
	for _, wire := range wires {
		value := output
		if wire.From != "" {
			if given == nil {
				_ = json.Unmarshal(output, &given) // what is no object has no fields
			}
			if value = given[wire.From]; value == nil {
				return nil, fmt.Errorf("its output has no %q", wire.From)
			}
		}
		if wire.To == "" {
			return value, nil
		}
		into[wire.To] = value
	}
	return json.Marshal(into)
}

// Follows reports whether next can take its whole input from what previous gives.
func Follows(previous, next *index.Contract) bool {
	_, err := Plan([]*index.Contract{previous, next}, nil)
	return err == nil
}
