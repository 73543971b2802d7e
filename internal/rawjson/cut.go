package rawjson

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// Reader walks one JSON text in place. It takes what encoding/json takes.
type Reader struct {
	*jsontext.Decoder
	text []byte
}

// NewReader does not copy text, and does not change it.
func NewReader(text []byte) Reader {
	return Reader{jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), text}
}

// Span is where a value lies in a text. The zero Span is no value.
type Span struct {
	text       []byte
	start, end int
}

// Bytes is the value, or nil.
func (s Span) Bytes() []byte { return s.text[s.start:s.end:s.end] }

// Replace gives a copy of text with standIn in place of each of its spans, which must be in order.
func Replace(text []byte, standIn string, spans ...Span) []byte {
	var replaced []byte
	copied := 0
	for _, s := range spans {
		replaced, copied = append(append(replaced, text[copied:s.start]...), standIn...), s.end
	}
	return append(replaced, text[copied:]...)
}

// Next reads a whole value.
func (r Reader) Next() (Span, error) {
	value, err := r.ReadValue()
	if err != nil {
		return Span{}, err
	}
	end := int(r.InputOffset())
	return Span{r.text, end - len(value), end}, nil
}

// Members calls visit with each name of the next value, which must be an object.
// visit must read the member's value.
func (r Reader) Members(visit func(name string) error) error {
	_, err := r.ReadToken()
	for err == nil {
		var name jsontext.Token
		if name, err = r.ReadToken(); err != nil || name.Kind() == '}' {
			break
		}
		err = visit(name.String())
	}
	return err
}

// End fails if more than space follows the first value.
func (r Reader) End() error {
	if _, err := r.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON value")
	}
	return nil
}

// Cut finds the member at a path of names, and gives the text with standIn in its
// place. Of members with one name, the last counts. If there is none, value is nil.
// If text is not JSON, rest is nil too.
func Cut(text []byte, standIn string, path ...string) (rest, value []byte) {
	r := NewReader(text)
	found, err := r.find(path)
	switch {
	case err != nil || r.End() != nil:
		return nil, nil
	case found.text == nil:
		return text, nil
	}
	return Replace(text, standIn, found), found.Bytes()
}

func (r Reader) find(path []string) (found Span, err error) {
	switch {
	case len(path) == 0:
		return r.Next()
	case r.PeekKind() != '{':
		_, err = r.ReadValue()
		return Span{}, err
	}
	err = r.Members(func(name string) (err error) {
		if name == path[0] {
			found, err = r.find(path[1:])
		} else {
			_, err = r.ReadValue()
		}
		return err
	})
	return found, err
}
