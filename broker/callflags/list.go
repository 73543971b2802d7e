package callflags

import "strings"

// List is a flag that may be repeated. pflag's own makes a CSV writer as it is
// declared, which for all of cap's commands would slow every start.
type List struct{ Values *[]string }

// Set adds a value.
func (l List) Set(value string) error {
	*l.Values = append(*l.Values, value)
	return nil
}

func (l List) String() string { return strings.Join(*l.Values, " ") }

// Type tells shell completion that the flag may be repeated.
func (List) Type() string { return "stringArray" }
