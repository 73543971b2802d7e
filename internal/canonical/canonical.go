package canonical

import (
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Text refuses JSON that repeats a name or is not UTF-8.
func Text(text []byte) ([]byte, error) {
	value := jsontext.Value(slices.Clone(text))
	err := value.Canonicalize()
	return value, err
}

// Marshal encodes a value as encoding/json does, in the canonical form.
func Marshal(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return Text(text)
}
