package workflow

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/capbroker/capbroker/broker"
)

// output is a function's value, or a command's stdout without its last line end.
func output(result *broker.Result) string {
	if result.Output == nil {
		return cmp.Or(strings.TrimSuffix(result.Stdout, "\n"), string(result.StdoutBytes))
	}
	return bare(result.Output)
}

// bare is a string without its quotes, and any other value as JSON.
func bare(value json.RawMessage) (text string) {
	if value[0] != '"' || json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// keep gives a value to each name by which later steps want a step's output.
func (r *run) keep(s *step, result *broker.Result) {
	if len(s.wanted) == 0 {
		return
	}
	whole := output(result)
	root := &field{value: json.RawMessage(whole)}
	for name := range s.wanted {
		if name == s.Name {
			r.values[name] = whole
		} else if found := root.at(name[len(s.Name)+1:]); found != nil {
			r.values[name] = bare(found.value)
		}
	}
}

// field is a JSON value that is split at most once, however many names lead through it.
type field struct {
	value   json.RawMessage
	members map[string]*field
}

// at gives nil unless each name of a path such as rows.0.id is there.
func (f *field) at(path string) *field {
	for name := range strings.SplitSeq(path, ".") {
		if f.members == nil {
			f.split()
		}
		if f = f.members[name]; f == nil {
			break
		}
	}
	return f
}

func (f *field) split() {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	if json.Unmarshal(f.value, &object) != nil {
		_ = json.Unmarshal(f.value, &list) // any other value has no members
	}
	f.members = map[string]*field{}
	for name, value := range object {
		f.members[name] = &field{value: value}
	}
	for i, value := range list {
		f.members[strconv.Itoa(i)] = &field{value: value}
	}
}
