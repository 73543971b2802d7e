package workflow

import (
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/callflags"
)

const inputFlag = "input"

// command is a step whose words have been told apart. That is done before any
// value is known, so a value can never become a flag or another word.
type command struct {
	Step
	number int
	// scheme is set if the locator is the first word, and not the provider itself.
	scheme  string
	locator template
	flags   []flagWord
	args    []template
	// verb is set for the files provider, whose args are its operands.
	verb *verb
	all  bool
	// uses lists the names that it refers to.
	uses []string
	// wanted has the names by which later steps refer to its output, or to fields of it.
	wanted map[string]bool
}

type flagWord struct {
	name  string
	value template
}

// stepFlags are all that a file can give. The others of cap run are the caller's.
func stepFlags(terms *callflags.Terms) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags, flags.Usage = false, func() {}
	callflags.Symbol(flags, &terms.Target)
	flags.Func(inputFlag, "a function's input, or a command's stdin: the `TEXT` itself", func(value string) error {
		terms.Input = append([]byte{}, value...)
		return nil
	})
	terms.Declare(flags)
	callflags.Content(flags, &terms.Target)
	return flags
}

// wordError is a failure, and text of the word that it is about.
type wordError struct {
	word string
	err  error
}

// call leaves out each flag and word that has a name with no value, and then is not whole.
func (c *command) call(s *scope) (call broker.Call, whole bool, failures []wordError) {
	whole = true
	fill := func(t template) (string, bool) {
		word, known, err := s.fill(t)
		if err != nil {
			failures = append(failures, wordError{t.names()[0], err})
		}
		whole = whole && known
		return word, known
	}
	var terms callflags.Terms
	flags := stepFlags(&terms)
	for _, flag := range c.flags {
		if value, known := fill(flag.value); known {
			if err := flags.Lookup(flag.name).Value.Set(value); err != nil {
				failures = append(failures, wordError{"--" + flag.name, invalid("--%s: %w", flag.name, err)})
			}
		}
	}
	call, err := terms.Parsed()
	if err != nil {
		failures = append(failures, wordError{"", err})
	}
	if locator, known := fill(c.locator); known {
		if call.Locator = locator; c.scheme != "" && !strings.HasPrefix(locator, "pkg:") {
			call.Locator = c.scheme + ":" + strings.TrimPrefix(locator, c.scheme+":")
		}
	}
	operands := false
	for _, t := range c.args {
		word, known := fill(t)
		if !known {
			continue
		}
		if !operands && strings.HasPrefix(word, "-") && t[0].refers {
			failures = append(failures, wordError{t[0].text, invalid("${%s} makes a word that starts with -, which the guest would take for a flag", t[0].text).
				WithHint("put -- among the guest's own words before it, join it to its flag as --flag=${%s}, or pass it with --input", t[0].text)})
		}
		operands = operands || word == "--" && len(t.names()) == 0
		call.Args = append(call.Args, word)
	}
	return call, whole, failures
}
