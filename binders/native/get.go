package native

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

type getInput struct {
	Value json.RawMessage
	Path  string
}

func get(in getInput) (any, error) {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(in.Value))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, fault.New(fault.Usage, "value: it is required")
	}
	for _, step := range steps(in.Path) {
		found := false
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[step]
		case []any:
			i, err := strconv.Atoi(step)
			if found = err == nil && i >= 0 && i < len(parent); found {
				value = parent[i]
			}
		}
		if !found {
			return nil, fault.New(fault.NotFound, "the path %q finds nothing at %q", in.Path, step)
		}
	}
	return value, nil
}

// steps splits a JSON Pointer, or a path such as a.b[0].c.
func steps(path string) []string {
	pointer, isPointer := strings.CutPrefix(path, "/")
	if !isPointer {
		return strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) })
	}
	parts := strings.Split(pointer, "/")
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for i, part := range parts {
		parts[i] = unescape.Replace(part)
	}
	return parts
}
