package abilitydir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/capbroker/capbroker/internal/text"
)

// ID is the ability's id.
func (m *Manifest) ID() string {
	if strings.Contains(m.Name, "/") {
		return word(m.Name)
	}
	return m.Type + "/" + word(m.Name)
}

func word(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), "-")) }

func typeOr(written, defaultType string) string { return word(cmp.Or(written, defaultType, "skill")) }

// claimedID reads only the name and the type, line by line if the whole is not YAML.
func claimedID(saved []byte, defaultType string) string {
	if decoded, err := text.Decode(saved); err == nil {
		saved = decoded
	}
	var claim struct{ Name, Type string }
	if yaml.Unmarshal(saved, &claim) != nil && claim.Name == "" {
		for line := range bytes.Lines(saved) {
			if bytes.HasPrefix(line, []byte("name")) || bytes.HasPrefix(line, []byte("type")) {
				_ = yaml.Unmarshal(line, &claim) // a broken line claims nothing
			}
		}
	}
	if claim.Name == "" {
		return ""
	}
	return (&Manifest{Name: claim.Name, Type: typeOr(claim.Type, defaultType)}).ID()
}

// Parse reads a manifest, and fills in its defaults. It has defaultType if it names none.
func Parse(saved []byte, defaultType string) (*Manifest, error) {
	document, err := text.Decode(saved)
	if err != nil {
		return nil, err
	}
	var tree yaml.Node
	if bytes.ContainsRune(document, '*') && yaml.Unmarshal(document, &tree) == nil && !fits(&tree, new(4*mostManifestBytes), 0) {
		return nil, errors.New("its aliases expand too far")
	}
	m := new(Manifest)
	decoder := yaml.NewDecoder(bytes.NewReader(document))
	decoder.KnownFields(true)
	if err := decoder.Decode(m); err != nil {
		return nil, inPlainWords(err)
	}
	var more any
	if err := decoder.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("it holds more than one YAML document")
	}
	m.Type, m.Description = typeOr(m.Type, defaultType), strings.TrimSpace(m.Description)
	m.Version = strings.TrimPrefix(strings.TrimSpace(cmp.Or(m.Version, "0")), "v")
	m.Version += strings.Repeat(".0", max(0, 2-strings.Count(m.Version, ".")))
	m.Run.Stdio = word(m.Run.Stdio)
	if m.Run.Module != "" {
		m.Run.Module, m.Run.Function = strings.TrimSuffix(m.Run.Module, ".py"), cmp.Or(m.Run.Function, "run")
	}
	return m, m.check()
}

// fits reports whether a node, with its aliases expanded, is within room bytes.
func fits(node *yaml.Node, room *int, depth int) bool {
	const mostDepth = 200
	if *room -= 1 + len(node.Value); *room < 0 || depth > mostDepth {
		return false
	}
	if node.Alias != nil {
		return fits(node.Alias, room, depth+1)
	}
	return !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return !fits(child, room, depth+1) })
}

func inPlainWords(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("it is empty")
	}
	return errors.New(strings.NewReplacer(
		"yaml: unmarshal errors:\n  ", "", "yaml: ", "", "\n  ", "; ", "cannot unmarshal", "found",
		"!!map", "a mapping", "!!seq", "a list", "!!str", "the text", "!!int", "the number", "!!bool", "the value",
		" into []abilitydir.", " in place of a list of ", " into []", " in place of a list of ",
		" into abilitydir.", " in place of a mapping for ", " into ", " in place of a ",
		"not found in type abilitydir.", "is not a key of ", "authority.", "",
	).Replace(err.Error()))
}

func (m *Manifest) check() error {
	run := m.Run
	ways := slices.DeleteFunc([]string{run.Module, run.Executor, run.Locator}, func(way string) bool { return way == "" })
	isPython := run.Module != ""
	switch {
	case strings.TrimSpace(m.Name) == "":
		return errors.New("it has no name")
	case len(m.Outputs) > 0 && m.Returns != nil:
		return errors.New("it has both outputs and returns")
	case len(ways) > 1:
		return errors.New("run takes only one of module, executor and locator")
	case !isPython && (run.Function != "" || len(run.Requires) > 0):
		return errors.New("run.function and run.requires need run.module")
	case run.Locator == "" && (run.Symbol != "" || run.Digest != ""):
		return errors.New("run.symbol and run.digest need run.locator")
	case isPython && (len(run.Args) > 0 || run.Stdio != ""):
		return errors.New("run.args and run.stdio are for a command, not for run.module")
	case isPython && !isDotted(run.Module+"."+run.Function):
		return fmt.Errorf("run: %q and %q are not both Python names", run.Module, run.Function)
	case isPython && slices.ContainsFunc(m.Inputs, func(f Field) bool { return f.Name == "args" || f.Name == "kwargs" }):
		return errors.New("inputs: a Python function's input cannot be called args or kwargs")
	}
	for _, requirement := range run.Requires {
		if ProjectOf(requirement) == "" || strings.ContainsFunc(requirement, unicode.IsControl) || strings.Contains(requirement, "@") {
			return fmt.Errorf("run.requires: %.80q is not a requirement such as markdown==3.7", requirement)
		}
	}
	return nil
}

func isDotted(name string) bool {
	return !slices.Contains(strings.Split(name, "."), "") &&
		!strings.ContainsFunc(name, func(r rune) bool { return r != '.' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// ProjectOf is the name that a PyPI requirement starts with, if any.
func ProjectOf(requirement string) string {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyz0123456789"
	requirement = strings.ToLower(strings.TrimSpace(requirement))
	if strings.IndexAny(requirement, alphanumeric) != 0 {
		return ""
	}
	return strings.TrimSuffix(requirement, strings.TrimLeft(requirement, alphanumeric+"._-"))
}
