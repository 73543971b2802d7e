package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v3"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
)

// parser walks YAML to the format's own fixed depth, and takes each scalar as it
// is written: 1.10, 010 and no are all text.
type parser struct {
	problems
	// step is the number of the step being read, and room what aliases may still expand to.
	step, room int
}

// parse reads as much as it can of a file's structure, whatever its problems.
func parse(name string, saved []byte) (*Workflow, problems) {
	w := &Workflow{Name: name, Digest: digest.FromBytes(saved), Inputs: []Input{}, Steps: []Step{}}
	p := &parser{room: mostExpandedBytes}
	markdown, err := text.Decode(saved)
	if p.add(1, 0, err); err != nil {
		return w, p.problems
	}
	page := readPage(string(markdown), &p.problems)
	if w.Description = page.title; page.line > 0 {
		if root := p.document(page); root != nil {
			p.workflow(root, w)
		}
	}
	return w, p.problems
}

func (p *parser) fail(at *yaml.Node, err error) {
	if p.room >= 0 {
		p.add(at.Line, p.step, err)
	}
}

func (p *parser) document(page page) *yaml.Node {
	// The YAML library gives no line for these, or counts them as line ends.
	if at := strings.IndexFunc(page.yaml, func(r rune) bool {
		return r == utf8.RuneError || r == '\u2028' || r == '\u2029' || unicode.IsControl(r) && r != '\n' && r != '\t'
	}); at >= 0 {
		p.add(strings.Count(page.yaml[:at], "\n")+1, 0, invalid("this line has a control character, or is not UTF-8").WithHint("save the file as UTF-8"))
		return nil
	}
	decoder := yaml.NewDecoder(strings.NewReader(page.yaml))
	var document, another yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		p.add(page.line, 0, invalid("the runtime fence is empty").WithHint("`cap capability authoring-context` has an example"))
		return nil
	}
	for err == nil {
		if err = decoder.Decode(&another); err == nil && another.Content[0].ShortTag() != "!!null" {
			p.add(another.Line, 0, invalid("a second YAML document starts here").WithHint("remove the ---"))
		}
	}
	if !errors.Is(err, io.EOF) {
		p.syntax(page, err)
		return nil
	}
	return document.Content[0]
}

// syntax finds the line itself, as the library often names the line where the
// enclosing block began. It is the first line at which the text so far fails alike.
func (p *parser) syntax(page page, cause error) {
	lines := slices.Collect(strings.Lines(page.yaml))
	good, bad := page.line, len(lines)
	for bad-good > 1 {
		middle := (good + bad) / 2
		if err := yaml.Unmarshal([]byte(strings.Join(lines[:middle], "")), new(yaml.Node)); err != nil && err.Error() == cause.Error() {
			bad = middle
		} else {
			good = middle
		}
	}
	message := strings.TrimPrefix(cause.Error(), "yaml: ")
	if _, rest, found := strings.Cut(message, ": "); found && strings.HasPrefix(message, "line ") {
		message = rest
	}
	p.add(bad, 0, invalid("this is not YAML: %.200s", message).WithHint(`indent with spaces, and quote words such as "${name}" and '{"a": 1}'`))
}

// open follows an alias, and gives nil for a node of another kind.
func (p *parser) open(node *yaml.Node, kind yaml.Kind, mismatch func() *fault.Error) *yaml.Node {
	target := cmp.Or(node.Alias, node)
	const nodeCost = 8
	if cost := len(target.Value) + nodeCost*(1+len(target.Content)); cost > p.room {
		p.fail(node, fault.New(fault.TooLarge, "with its aliases written out, the YAML is over %d MiB", mostExpandedBytes>>20))
		p.room = -1
		return nil
	} else if target.Kind != kind {
		p.fail(node, mismatch())
		return nil
	} else if p.room -= cost; target.Style&yaml.TaggedStyle != 0 && target.Tag != "!!str" {
		p.fail(node, invalid("YAML reads %.80s as a tag", target.Tag).WithHint("put it in quotes"))
	}
	return target
}

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

func (p *parser) text(node *yaml.Node, what string) string {
	if node == nil {
		return ""
	}
	if scalar := p.open(node, yaml.ScalarNode, func() *fault.Error {
		return invalid("%s is a list or a mapping, not text", what).WithHint("put it in quotes")
	}); scalar != nil {
		return scalar.Value
	}
	return ""
}

// entries visits a mapping in order, once for each key.
func (p *parser) entries(node *yaml.Node, what string, visit func(name string, key, value *yaml.Node)) bool {
	mapping := p.open(node, yaml.MappingNode, func() *fault.Error { return invalid("%s is not a mapping of key: value", what) })
	if mapping == nil {
		return false
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		name := strings.TrimSpace(p.text(pair[0], "a key"))
		if first, twice := seen[name]; twice {
			p.fail(pair[0], invalid("%.80q is given twice, first on line %d", name, first))
		} else if seen[name] = pair[0].Line; !p.full() {
			visit(name, pair[0], pair[1])
		}
	}
	return true
}

// fields gives nil for what is not a mapping.
func (p *parser) fields(node *yaml.Node, what string, known ...string) map[string]*yaml.Node {
	found := map[string]*yaml.Node{}
	if !p.entries(node, what, func(name string, key, value *yaml.Node) {
		switch lower := strings.ToLower(name); {
		case !slices.Contains(known, lower):
			p.fail(key, suggest(invalid("%s has no key %.80q", what, name).WithHint("its keys are %s", strings.Join(known, ", ")), name, known))
		case found[lower] != nil:
			p.fail(key, invalid("%q is given twice", lower))
		default:
			found[lower] = value
		}
	}) {
		return nil
	}
	return found
}

func (p *parser) workflow(root *yaml.Node, w *Workflow) {
	fields := p.fields(root, "the runtime block", "version", "description", "inputs", "workflow")
	if fields == nil {
		return
	}
	if version := p.text(fields["version"], "version"); fields["version"] == nil {
		p.fail(root, invalid("version is missing").WithHint("write version: %s", Version))
	} else if !strings.EqualFold(strings.TrimSpace(version), Version) {
		p.fail(fields["version"], invalid("the version %.80q is not known", version).WithHint("write version: %s", Version))
	}
	w.Description = cmp.Or(p.text(fields["description"], "description"), w.Description)
	if !isNull(fields["inputs"]) {
		p.entries(fields["inputs"], "inputs", func(name string, key, value *yaml.Node) {
			w.Inputs = append(w.Inputs, p.input(Input{Name: name, Line: key.Line}, value))
		})
	}
	noSteps := func() *fault.Error {
		return invalid("workflow must be a list of at least one step").WithHint("start each step with - provider: or - binary:")
	}
	if fields["workflow"] == nil {
		p.fail(root, noSteps())
		return
	}
	switch list := p.open(fields["workflow"], yaml.SequenceNode, noSteps); {
	case list == nil:
	case len(list.Content) == 0:
		p.fail(list, noSteps())
	case len(list.Content) > mostSteps:
		p.fail(list.Content[mostSteps], fault.New(fault.TooLarge, "there are more than %d steps", mostSteps))
	default:
		for i, node := range list.Content {
			p.step = i + 1
			w.Steps = append(w.Steps, p.readStep(node))
		}
	}
}

func (p *parser) input(input Input, node *yaml.Node) Input {
	if isNull(node) {
		return input
	}
	fields := p.fields(node, fmt.Sprintf("the input %.80q", input.Name), "description", "required", "default")
	input.Description = p.text(fields["description"], "description")
	if required := fields["required"]; !isNull(required) {
		answer := strings.ToLower(strings.TrimSpace(p.text(required, "required")))
		if input.Required = answer == "true" || answer == "yes"; !input.Required && answer != "false" && answer != "no" {
			p.fail(required, invalid("required is %.80q, not true or false", answer))
		}
	}
	if !isNull(fields["default"]) {
		input.Default = new(p.text(fields["default"], "default"))
	}
	return input
}

// readStep leaves Args nil if the step is too broken to be read further.
func (p *parser) readStep(node *yaml.Node) Step {
	s := Step{Line: node.Line}
	fields := p.fields(node, "a step", "name", "description", "provider", "binary", "args", "with")
	if fields == nil {
		return s
	}
	s.Name = strings.TrimSpace(p.text(fields["name"], "name"))
	s.Provider = strings.TrimSpace(p.text(fields["provider"], "provider"))
	s.Binary = strings.TrimSpace(p.text(fields["binary"], "binary"))
	if fields["args"] == nil {
		p.fail(node, invalid("the step has no args").WithHint("if it takes none, write args: []"))
	} else {
		s.Args = p.words(fields["args"], "args", &s)
	}
	if fields["with"] != nil {
		s.With = p.words(fields["with"], "with", &s)
	}
	return s
}

func (p *parser) words(node *yaml.Node, what string, s *Step) []string {
	list := p.open(node, yaml.SequenceNode, func() *fault.Error {
		return invalid("%s is not a list", what).WithHint(`no shell splits it, so give each word: [write, out.txt, "two words"]`)
	})
	if list == nil {
		return nil
	}
	words := make([]string, len(list.Content))
	for i, item := range list.Content {
		if words[i] = p.text(item, "a word of "+what); words[i] == "" && isNull(item) {
			p.fail(item, invalid("a word of %s is blank", what).WithHint(`write "" for an empty word, and quote one that starts with # or &`))
		}
		s.lines = append(s.lines, item.Line)
	}
	return words
}
