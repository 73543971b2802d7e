package workflow

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/binders/binary"
	"github.com/capbroker/capbroker/broker/callflags"
)

// checker reads the steps of one workflow in order.
type checker struct {
	problems
	schemes []string
	// lines has the line of each input and step by name, and outputs the steps so far.
	lines   map[string]int
	inputs  map[string]bool
	outputs map[string]*command
	*command
}

// check finds all that is wrong with the steps whatever the inputs are.
func check(w *Workflow, schemes []string, found problems) ([]*command, problems) {
	c := &checker{problems: found, schemes: schemes, lines: map[string]int{}, inputs: map[string]bool{}, outputs: map[string]*command{}}
	for _, input := range w.Inputs {
		c.declare(input.Name, input.Line, 0)
		c.inputs[input.Name] = true
		if input.Name == "" || strings.ContainsAny(input.Name, "=${} \t\n") {
			c.add(input.Line, 0, invalid("%.80q cannot name an input", input.Name).WithHint("use letters, digits, - and _"))
		}
	}
	for i, step := range w.Steps {
		if step.Name != "" {
			c.declare(step.Name, step.Line, i+1)
		}
	}
	commands := make([]*command, len(w.Steps))
	for i, step := range w.Steps {
		c.command = &command{Step: step, number: i + 1, wanted: map[string]bool{}}
		c.read()
		if commands[i] = c.command; step.Name != "" {
			c.outputs[step.Name] = c.command
		}
	}
	return commands, c.problems
}

func (c *checker) declare(name string, line, step int) {
	if first, taken := c.lines[name]; taken {
		c.add(line, step, invalid("the name %.80q is already used on line %d", name, first))
	} else {
		c.lines[name] = line
	}
}

// lineOf finds the first word that holds some text.
func (s Step) lineOf(text string) int {
	i := slices.IndexFunc(slices.Concat(s.Args, s.With), func(word string) bool { return strings.Contains(word, text) })
	if text == "" || i < 0 || i >= len(s.lines) {
		return s.Line
	}
	return s.lines[i]
}

func (c *checker) fail(word string, err error) {
	if err != nil && !c.full() {
		c.add(c.lineOf(word), c.number, err)
	}
}

func (c *checker) read() {
	provider := strings.ToLower(c.Provider)
	if len(c.With) > 0 && c.Binary == "" {
		c.fail("", invalid("only a binary takes with").WithHint("a provider's flags go in args"))
	}
	switch {
	case c.Args == nil && c.Provider+c.Binary == "":
		// The parser has said what it lacks.
	case (c.Provider == "") == (c.Binary == ""):
		c.fail("", invalid("a step needs exactly one of provider and binary"))
		c.templates(c.Args)
	case strings.Contains(c.Provider+c.Binary, "${"):
		c.fail("", invalid("a provider or binary is written out, never substituted"))
	case strings.HasPrefix(provider+":", binary.Scheme+":"):
		c.fail("", invalid("binary is not a provider").WithHint("write binary: NAME"))
	case c.Args == nil:
	case c.Binary != "":
		c.locator, c.args = template{{text: binary.Scheme + ":" + c.Binary}}, c.templates(c.Args)
		if stray := c.readFlags(c.With); len(stray) > 0 {
			c.fail(stray[0], invalid("with holds only flags of cap, and %.80q is not one", stray[0]).WithHint("the binary's own words go in args"))
		}
	case provider == filesProvider:
		c.readFiles()
	case slices.Contains(c.schemes, provider):
		if words := c.readFlags(c.Args); len(words) == 0 || slices.Index(c.Args, "--") == 0 {
			c.fail("", invalid("args must start with what %s is to run", provider))
		} else {
			c.scheme, c.locator, c.args = provider, c.template(words[0], "what runs"), c.templates(words[1:])
		}
	default:
		c.locator, c.args = template{{text: c.Provider}}, c.templates(c.readFlags(c.Args))
	}
	if c.verb == nil && c.locator != nil {
		_, _, failures := c.call(newScope(nil))
		for _, failure := range failures {
			c.fail(failure.word, failure.err)
		}
	}
}

// readFlags returns the words that are not flags.
func (c *checker) readFlags(words []string) []string {
	const mostUnknown = 8
	for range mostUnknown {
		var given [][2]string
		flags := stepFlags(new(callflags.Terms))
		err := flags.ParseAll(words, func(flag *pflag.Flag, value string) error {
			given = append(given, [2]string{flag.Name, value})
			return nil
		})
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
			// Without it, the rest can be checked too.
			if i := slices.IndexFunc(words, func(word string) bool {
				return strings.HasPrefix(word+"=", "--"+unknown.GetSpecifiedName()+"=") || word == "-"+unknown.GetSpecifiedShortnames()
			}); i >= 0 {
				c.fail(words[i], unknownFlag(words[i], flags))
				words = slices.Concat(words[:i], words[i+1:])
				continue
			}
		}
		if err != nil {
			c.fail("", invalid("%.200w", err).WithHint("the guest's own flags go after --"))
		}
		for _, flag := range given {
			c.readFlag(flag[0], flag[1])
		}
		return flags.Args()
	}
	return nil
}

func unknownFlag(word string, flags *pflag.FlagSet) error {
	var known []string
	flags.VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
	name, _, _ := strings.Cut(word, "=")
	return invalid("a step cannot give %.80s", name).WithHint(
		"it can give %s; approval, actor, trust and indexes are the caller's, and the guest's own flags go after --", strings.Join(known, " "))
}

func (c *checker) readFlag(name, value string) {
	if name != inputFlag {
		c.flags = append(c.flags, flagWord{name, c.template(value, "--"+name)})
		return
	}
	if value == "-" || strings.HasPrefix(value, "@") {
		c.fail(value, invalid("a step's --input is the text itself, never a file or cap's stdin").
			WithHint("read the file in a named files step, and give --input ${its-name}"))
	}
	c.flags = append(c.flags, flagWord{name, c.template(value, "").forJSON()})
}

func (c *checker) templates(words []string) (all []template) {
	for _, word := range words {
		all = append(all, c.template(word, ""))
	}
	return all
}

// template checks a word's references. If the word decides something that is
// authorized before step one, no guest's output may be part of it.
func (c *checker) template(word, decides string) template {
	t, err := parseTemplate(word)
	c.fail(word, err)
	for _, name := range t.names() {
		c.uses = append(c.uses, name)
		line, declared := c.lines[name]
		source, _, _ := strings.Cut(name, ".")
		if declared {
			source = name
		}
		switch {
		case c.inputs[name] || c.full():
		case c.outputs[source] != nil && decides != "":
			c.fail(word, invalid("the output of %.80q cannot decide %s, which is authorized before step one", name, decides).
				WithHint("an output can go into --input, the guest's own words, or a files step"))
		case c.outputs[source] != nil:
			c.outputs[source].wanted[name] = true
		case declared:
			c.fail(word, invalid("${%.80s} is the output of the step on line %d, which has not run by then", name, line))
		default:
			unknown := invalid("${%.80s} is neither an input nor an earlier step", name).WithHint("declare it under inputs, or write $${ to keep it as text")
			c.fail(word, suggest(unknown, name, slices.Sorted(maps.Keys(c.lines))))
		}
	}
	return t
}
