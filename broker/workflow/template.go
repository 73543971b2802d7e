package workflow

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/fault"
)

// template is one word, split once into text and references. What is put in the
// place of a reference is never read again.
type template []part

type part struct {
	// text is literal, or a name if the part is a reference.
	text   string
	refers bool
	form   form
}

// form is how a value is written into its place.
type form int

const (
	asText form = iota
	inJSONString
	asJSONValue
)

func parseTemplate(word string) (t template, err error) {
	for {
		before, after, found := strings.Cut(word, "${")
		literal, escaped := strings.CutSuffix(before, "$")
		if !found || !escaped {
			literal = before
		} else {
			literal += "${"
		}
		if literal != "" {
			t = append(t, part{text: literal})
		}
		if word = after; !found {
			return t, nil
		} else if escaped {
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed {
			return t, invalid("a ${ is never closed").WithHint("write ${name}, or $${ for those two characters")
		}
		t, word = append(t, part{text: strings.TrimSpace(name), refers: true}), rest
	}
}

func (t template) names() (names []string) {
	for _, p := range t {
		if p.refers {
			names = append(names, p.text)
		}
	}
	return names
}

// forJSON makes sure that no value can change the shape of a word that is JSON as
// it is written. Any other word is left as it is.
func (t template) forJSON() template {
	var sample []byte
	marked, inString, escaped := slices.Clone(t), false, false
	for i, p := range t {
		switch {
		case !p.refers:
			for _, c := range []byte(p.text) {
				inString, escaped = inString != (c == '"' && !escaped), c == '\\' && !escaped
			}
			sample = append(sample, p.text...)
		case inString:
			// After a backslash, an x makes the sample invalid.
			marked[i].form, sample = inJSONString, append(sample, 'x')
		default:
			marked[i].form, sample = asJSONValue, append(sample, "null"...)
		}
	}
	if !json.Valid(sample) || bytes.Equal(bytes.TrimSpace(sample), []byte("null")) {
		return t
	}
	return marked
}

// scope has the inputs that have values, and the outputs so far.
type scope struct {
	values map[string]string
	// room is how much more text may be substituted, since each use is a copy.
	room int
}

func newScope(values map[string]string) *scope { return &scope{values, registry.MostHeldBytes} }

// fill gives the word, or with known false its text up to the first name that has no value.
func (s *scope) fill(t template) (word string, known bool, err error) {
	var filled strings.Builder
	for _, p := range t {
		value := p.text
		if p.refers {
			if value, known = s.values[p.text]; !known {
				return filled.String(), false, nil
			}
			if s.room -= len(value); s.room < 0 {
				return "", false, fault.New(fault.TooLarge, "the substituted text is over %d MiB", registry.MostHeldBytes>>20).
					WithHint("pass large data in a folder, with --mount")
			}
			if value, err = p.spell(value); err != nil {
				return "", false, err
			}
		}
		filled.WriteString(value)
	}
	return filled.String(), true, nil
}

func (p part) spell(value string) (string, error) {
	switch {
	case p.form == asText:
		return value, nil
	case !utf8.ValidString(value):
		return "", invalid("${%s} is not UTF-8 text, so JSON cannot hold it", p.text)
	case p.form == inJSONString:
		quoted, err := json.Marshal(value)
		return string(quoted[1 : len(quoted)-1]), err
	case !json.Valid([]byte(value)):
		return "", invalid("${%s} stands for a JSON value, and is not one", p.text).WithHint(`to pass it as text, write "${%s}"`, p.text)
	}
	return value, nil
}
