package yamledit

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/capbroker/capbroker/fault"
)

const (
	bom = "\ufeff"
	// A parsed file takes up to a hundred times its size.
	mostBytes = 8 << 20
	mostDepth = 100
)

// Set gives a key such as a.b[0].c a scalar value, and adds the mappings that are
// missing. A value that was text stays text; otherwise one that spells a number,
// a boolean or null becomes that.
//
// It changes only the bytes of that value where it can. Otherwise it writes the
// whole document again, which keeps comments and order but not blank lines.
func Set(content, key, value string) (string, error) {
	if len(content) > mostBytes {
		return "", fault.New(fault.TooLarge, "it is over %d MiB", mostBytes>>20)
	}
	body, marked := strings.CutPrefix(content, bom)
	crlf := strings.Contains(body, "\r\n") && strings.Count(body, "\n") == strings.Count(body, "\r\n")
	if crlf {
		body = strings.ReplaceAll(body, "\r\n", "\n")
	}
	document, err := parse(body)
	if err != nil {
		return "", err
	}
	splice, err := apply(document, key, value)
	if err != nil {
		return "", err
	}
	edited := splice(body)
	if !means(edited, document) {
		if edited, err = encode(document); err != nil || !means(edited, document) {
			return "", fault.New(fault.Unsupported, "cannot set %s without changing what the rest of the file means", key).WithHint("edit it by hand")
		}
	}
	if crlf {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	if marked {
		edited = bom + edited
	}
	return edited, nil
}

// parse takes an empty file for an empty mapping.
func parse(body string) (*yaml.Node, error) {
	decoder, document := yaml.NewDecoder(strings.NewReader(body)), new(yaml.Node)
	switch err := decoder.Decode(document); {
	case errors.Is(err, io.EOF):
		return &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode, Column: 1}}}, nil
	case err != nil:
		return nil, fault.New(fault.Integrity, "%w", err)
	case !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF):
		return nil, fault.New(fault.Unsupported, "it holds more than one YAML document")
	}
	return document, nil
}

func encode(node *yaml.Node) (string, error) {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(node), encoder.Close())
	return out.String(), err
}

func means(text string, document *yaml.Node) bool {
	again, err := parse(text)
	return err == nil && same(document, again)
}

// same compares meaning. It follows no alias, so its work is bounded by the text.
func same(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && a.Anchor == b.Anchor &&
		(a.Kind != yaml.ScalarNode || a.ShortTag() == b.ShortTag()) && slices.EqualFunc(a.Content, b.Content, same)
}

// splitKey reads a.b[0].c and a.b.0.c alike. A backslash keeps the next character in its name.
func splitKey(key string) (names []string) {
	var name strings.Builder
	escaped := false
	for _, c := range key + "." {
		if escaped || !strings.ContainsRune(`.[]\`, c) {
			name.WriteRune(c)
		} else if c != '\\' && name.Len() > 0 {
			names = append(names, name.String())
			name.Reset()
		}
		escaped = !escaped && c == '\\'
	}
	return names
}

// apply changes the tree, and returns an attempt at the same change to its text.
func apply(document *yaml.Node, key, value string) (splice func(body string) string, err error) {
	names := splitKey(key)
	if len(names) == 0 || len(names) > mostDepth {
		return nil, fault.New(fault.NotFound, "%.80q is not a key such as a.b[0].c", key)
	}
	// next is the first node after the one reached.
	at, next := document.Content[0], (*yaml.Node)(nil)
	for depth, name := range names {
		i, err := child(at, name)
		if err != nil {
			return nil, fault.New(fault.Conflict, "cannot set %s: line %d: %w", key, at.Line, err)
		}
		if i < 0 {
			// A key of its own replaces the whole of a merged one, which is right only for one value.
			hidden := merged(at, name, map[*yaml.Node]bool{})
			if hidden != nil && (depth < len(names)-1 || hidden.Kind != yaml.ScalarNode) {
				return nil, fault.New(fault.Conflict, "cannot set %s: line %d: %s comes through a merge (<<); set the value at its anchor", key, at.Line, name)
			}
			return insert(at, next, names[depth:], scalar(value, hidden)), nil
		}
		if i+1 < len(at.Content) {
			next = at.Content[i+1]
		}
		at = at.Content[i]
	}
	if at.Kind != yaml.ScalarNode {
		return nil, fault.New(fault.Conflict, "cannot set %s: line %d: it holds a mapping, a list or an alias, not one value", key, at.Line)
	}
	return overwrite(at, scalar(value, at)), nil
}

// child gives a position in the parent's Content, or -1 for a key that can be added.
func child(parent *yaml.Node, name string) (found int, err error) {
	switch {
	case parent.Kind == yaml.SequenceNode:
		if found, err = strconv.Atoi(name); err != nil || found < 0 || found >= len(parent.Content) {
			return 0, errors.New("the list has no item " + name)
		}
		return found, nil
	case parent.Kind == yaml.AliasNode:
		return 0, errors.New("that is an alias; set the value at its anchor")
	case parent.Kind != yaml.MappingNode && parent.ShortTag() != "!!null":
		return 0, errors.New("that is one value, with no key " + name)
	}
	found = -1
	for i := 0; i < len(parent.Content); i += 2 {
		if key := unaliased(parent.Content[i]); key.Kind == yaml.ScalarNode && key.Value == name {
			if found >= 0 {
				return 0, errors.New("the key " + name + " is there twice")
			}
			found = i + 1
		}
	}
	return found, nil
}

func unaliased(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// merged gives the value that a mapping, or a list of them, has for a key once merges are followed.
func merged(node *yaml.Node, name string, seen map[*yaml.Node]bool) *yaml.Node {
	if node = unaliased(node); seen[node] {
		return nil
	}
	seen[node] = true
	sources := node.Content
	if node.Kind == yaml.MappingNode {
		sources = nil
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].ShortTag() == "!!merge" {
				sources = append(sources, pair[1])
			} else if unaliased(pair[0]).Value == name {
				return unaliased(pair[1])
			}
		}
	}
	for _, source := range sources {
		if value := merged(source, name, seen); value != nil {
			return value
		}
	}
	return nil
}

func scalar(value string, old *yaml.Node) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	wasText := old != nil && old.ShortTag() == "!!str"
	if node.Tag = node.ShortTag(); wasText || value == "" || node.Tag == "!!merge" {
		node.Tag = "!!str"
	}
	if wasText {
		node.Style = old.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
	}
	// Readers of YAML 1.1 would take these for booleans.
	legacy := slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(value))
	if strings.ContainsAny(value, "\r\n") || legacy && node.Style == 0 {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
