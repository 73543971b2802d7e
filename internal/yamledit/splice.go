package yamledit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The functions that these return are attempts. Set parses the result, and keeps
// it only if it means what the tree does.

func overwrite(old, value *yaml.Node) func(string) string {
	was := *old
	old.Value, old.Tag, old.Style = value.Value, value.Tag, value.Style
	return func(body string) string {
		lines := strings.Split(body, "\n")
		spelt, err := encode(value)
		if err != nil || was.Line > len(lines) {
			return body
		}
		line := []rune(lines[was.Line-1])
		start := min(was.Column-1, len(line))
		before, rest := string(line[:start]), string(line[start:])
		if was.Anchor != "" {
			anchor := "&" + was.Anchor + " "
			before, rest = before+anchor, strings.TrimPrefix(rest, anchor)
		}
		if was.Value == "" && was.Style == 0 && !strings.HasSuffix(before, " ") {
			before += " "
		}
		lines[was.Line-1] = before + strings.TrimSuffix(spelt, "\n") + rest[length(was, rest):]
		return strings.Join(lines, "\n")
	}
}

// length is that of the scalar at the start of a line, or 0 if it does not end there.
func length(scalar yaml.Node, line string) int {
	spelt := scalar.Value
	switch scalar.Style {
	case yaml.SingleQuotedStyle:
		spelt = "'" + strings.ReplaceAll(spelt, "'", "''") + "'"
	case yaml.DoubleQuotedStyle:
		for i := 1; i < len(line); i++ {
			switch line[i] {
			case '"':
				return i + 1
			case '\\':
				i++
			}
		}
	}
	if strings.HasPrefix(line, spelt) {
		return len(spelt)
	}
	return 0
}

// insert adds the names, one inside another, at the end of a mapping.
func insert(mapping, next *yaml.Node, names []string, value *yaml.Node) func(string) string {
	for _, name := range slices.Backward(names) {
		value = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Tag: "!!str", Value: name}, value}}
	}
	indent := -1
	if len(mapping.Content) > 0 {
		indent = mapping.Content[0].Column - 1
	} else if mapping.Line == 0 {
		indent = 0
	}
	line := mapping.Line
	mapping.Kind, mapping.Tag, mapping.Value = yaml.MappingNode, "", ""
	mapping.Content = append(mapping.Content, value.Content...)
	return func(body string) string {
		lines := slices.Collect(strings.Lines(body))
		spelt, err := encode(value)
		if err != nil || line > len(lines) {
			return body
		}
		if indent < 0 {
			indent = len(lines[line-1]) - len(strings.TrimLeft(lines[line-1], " -")) + 2
		}
		end := len(lines)
		if next != nil {
			end = min(end, next.Line-1)
		}
		// Comments and blank lines belong to what follows them.
		for line > 0 && end > line && strings.HasPrefix(strings.TrimSpace(lines[end-1])+"#", "#") {
			end--
		}
		head := strings.Join(lines[:end], "")
		if head != "" && !strings.HasSuffix(head, "\n") {
			head += "\n"
		}
		for added := range strings.Lines(spelt) {
			head += strings.Repeat(" ", indent) + added
		}
		return head + strings.Join(lines[end:], "")
	}
}
