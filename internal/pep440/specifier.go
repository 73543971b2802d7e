package pep440

import (
	"fmt"
	"slices"
	"strings"
)

// Specifier is a set of versions, as ">=2,<3". The zero value holds them all.
type Specifier []clause

type clause struct {
	operator string
	operand  string
	version  Version
	wildcard bool
}

// ParseSpecifier also takes two mistakes that published wheels make and that
// have one meaning: a stray comma, and ">=3.6.*" for ">=3.6".
func ParseSpecifier(text string) (Specifier, error) {
	var s Specifier
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		c, valid := parseClause(part)
		if !valid {
			return nil, fmt.Errorf("%q is not a version specifier", part)
		}
		s = append(s, c)
	}
	return s, nil
}

func parseClause(text string) (c clause, valid bool) {
	const operatorCharacters = "=!~<>"
	operand := strings.TrimLeft(text, operatorCharacters)
	c.operator, c.operand = text[:len(text)-len(operand)], strings.TrimSpace(operand)
	operand, c.wildcard = strings.CutSuffix(c.operand, ".*")
	var err error
	c.version, err = Parse(operand)
	public := len(c.version.local) == 0
	switch c.operator {
	case "===":
		return c, c.operand != "" && !strings.ContainsAny(c.operand, " \t") && !strings.ContainsAny(c.operand[:1], operatorCharacters)
	case "==", "!=":
		return c, err == nil && (!c.wildcard || public && !c.version.Prerelease() && c.version.post == noPost)
	case "~=":
		return c, err == nil && public && !c.wildcard && len(c.version.release) > 1
	case "<", "<=", ">", ">=":
		return c, err == nil && public
	}
	return c, false
}

// Contains judges pre-releases like any other version; see NamesPrerelease.
func (s Specifier) Contains(v Version) bool {
	return !slices.ContainsFunc(s, func(c clause) bool { return !c.contains(v) })
}

func (c clause) contains(v Version) bool {
	bound := c.version
	order := v.comparePublic(bound)
	switch c.operator {
	case "===":
		return strings.EqualFold(v.text, c.operand)
	case "==":
		return c.equals(v)
	case "!=":
		return !c.equals(v)
	case "~=":
		return order >= 0 && v.compareRelease(bound, len(bound.release)-1) == 0
	case "<=":
		return order <= 0
	case ">=":
		return order >= 0
	case "<": // <2 leaves out 2's own pre-releases
		if !bound.Prerelease() {
			bound.dev = 0
			bound.phase = bound.phaseOf("")
		}
		return v.comparePublic(bound) < 0
	default: // >2 leaves out 2's own post-releases
		ownPost := bound.post == noPost && bound.dev == noDev && v.compareBeforePost(bound) == 0
		return order > 0 && !ownPost
	}
}

func (c clause) equals(v Version) bool {
	switch {
	case c.wildcard:
		return v.compareRelease(c.version, len(c.version.release)) == 0
	case len(c.version.local) == 0:
		return v.comparePublic(c.version) == 0
	}
	return v.Compare(c.version) == 0
}

// NamesPrerelease reports whether s asks for pre-releases by naming one.
func (s Specifier) NamesPrerelease() bool {
	return slices.ContainsFunc(s, func(c clause) bool {
		// "<2.0a0" and "!=2.0rc1" are written to keep pre-releases out.
		return c.operator != "!=" && c.operator != "<" && c.version.release != nil && c.version.Prerelease()
	})
}

// Exact reports whether s pins one version, which lets in a yanked file.
func (s Specifier) Exact() bool {
	return slices.ContainsFunc(s, func(c clause) bool {
		return c.operator == "===" || c.operator == "==" && !c.wildcard
	})
}

func (s Specifier) String() string {
	parts := make([]string, len(s))
	for i, c := range s {
		parts[i] = c.operator + c.operand
	}
	return strings.Join(parts, ",")
}
