package rawjson

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	v1 "github.com/go-json-experiment/json/v1"
)

// Encode is encoding/json's Marshal with no escapes for HTML. It gives one line of
// UTF-8, whatever a raw value from a guest holds.
func Encode(document any) ([]byte, error) {
	encoded, err := json.Marshal(document, v1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false))
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(encoded) {
		encoded = bytes.ToValidUTF8(encoded, []byte("\uFFFD"))
	}
	// Some clients end a line at these. The encoder would scan a raw value again, and slowly, to escape them.
	for separator, escape := range map[string]string{"\u2028": `\u2028`, "\u2029": `\u2029`} {
		if bytes.Contains(encoded, []byte(separator)) {
			encoded = bytes.ReplaceAll(encoded, []byte(separator), []byte(escape))
		}
	}
	return encoded, nil
}
