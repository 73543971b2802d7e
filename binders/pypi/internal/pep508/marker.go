package pep508

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/internal/pep440"
	"github.com/capbroker/capbroker/internal/wheel"
)

// Marker is a condition on the interpreter. The zero value always holds.
type Marker struct {
	operator    string // "and", "or" or a comparison
	terms       []Marker
	left, right operand
}

// operand is a variable, or else a literal.
type operand struct{ variable, literal string }

// Holds evaluates m for an interpreter's variables, with one extra or none.
func (m Marker) Holds(variables map[string]string, extra string) bool {
	switch m.operator {
	case "":
		return true
	case "or":
		return slices.ContainsFunc(m.terms, func(term Marker) bool { return term.Holds(variables, extra) })
	case "and":
		return !slices.ContainsFunc(m.terms, func(term Marker) bool { return !term.Holds(variables, extra) })
	}
	aboutExtra := m.left.variable == "extra" || m.right.variable == "extra"
	value := func(o operand) string {
		switch {
		case o.variable == "extra":
			return extra
		case o.variable != "":
			return variables[o.variable]
		case aboutExtra:
			return wheel.Normalize(o.literal)
		}
		return o.literal
	}
	return compare(value(m.left), m.operator, value(m.right), !aboutExtra)
}

// compare uses version order where both sides are versions.
func compare(left, operator, right string, mayBeVersions bool) bool {
	if mayBeVersions {
		// A Python built between releases calls itself "3.13.1+".
		version, notVersion := pep440.Parse(strings.TrimSuffix(left, "+"))
		specifier, notSpecifier := pep440.ParseSpecifier(operator + right)
		if notVersion == nil && notSpecifier == nil {
			return specifier.Contains(version)
		}
	}
	switch operator {
	case "in":
		return strings.Contains(right, left)
	case "not in":
		return !strings.Contains(right, left)
	case "!=":
		return left != right
	case "<", ">": // plain strings have no order
		return false
	}
	return left == right
}

// maxNesting is far past any published marker, and keeps the stack small.
const maxNesting = 50

type markerParser struct {
	rest   string
	failed bool
}

func parseMarker(text string) (Marker, error) {
	p := &markerParser{rest: text}
	m := p.joined("or", 0)
	if p.failed || strings.TrimSpace(p.rest) != "" {
		return Marker{}, fmt.Errorf("%.200q is not a marker", strings.TrimSpace(text))
	}
	return m, nil
}

func (p *markerParser) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return found
}

// joined reads terms with "or" between them, or with the tighter "and".
func (p *markerParser) joined(operator string, depth int) Marker {
	m := Marker{operator: operator}
	for more := true; more && !p.failed; more = p.take(operator) {
		if operator == "or" {
			m.terms = append(m.terms, p.joined("and", depth))
		} else {
			m.terms = append(m.terms, p.term(depth))
		}
	}
	return m
}

func (p *markerParser) term(depth int) Marker {
	if depth < maxNesting && p.take("(") {
		m := p.joined("or", depth+1)
		p.failed = p.failed || !p.take(")")
		return m
	}
	m := Marker{left: p.operand()}
	operators := []string{"===", "==", "!=", "~=", "<=", ">=", "<", ">", "in"}
	if i := slices.IndexFunc(operators, p.take); i >= 0 {
		m.operator = operators[i]
	} else {
		m.operator = "not in"
		p.failed = p.failed || !p.take("not") || !p.take("in")
	}
	m.right = p.operand()
	return m
}

func (p *markerParser) operand() operand {
	for _, quote := range []string{`"`, `'`} {
		if p.take(quote) {
			literal, rest, closed := strings.Cut(p.rest, quote)
			p.rest, p.failed = rest, p.failed || !closed
			return operand{literal: literal}
		}
	}
	rest := strings.TrimLeft(p.rest, "abcdefghijklmnopqrstuvwxyz_.")
	name := strings.ReplaceAll(p.rest[:len(p.rest)-len(rest)], ".", "_") // as in "sys.platform", an old spelling
	p.rest = rest
	switch name {
	case "python_implementation":
		name = "platform_python_implementation"
	case "extra", "os_name", "sys_platform", "platform_machine", "platform_release", "platform_system",
		"platform_version", "platform_python_implementation", "python_version", "python_full_version",
		"implementation_name", "implementation_version":
	default:
		p.failed = true
	}
	return operand{variable: name}
}
