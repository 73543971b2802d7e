package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
)

// Redactor replaces values. The zero value replaces nothing.
type Redactor struct {
	// patterns has the longest first.
	patterns []pattern
}

type pattern struct{ text, replacement []byte }

// Add hides a value, also as JSON, URLs, base64 and host names spell it.
func (r *Redactor) Add(value, replacement string) {
	// Headers and shells drop white space, so the value's long words count too.
	const shortestWord = 8
	all := slices.Concat(forms(value), forms(strings.TrimSpace(value)))
	for word := range strings.FieldsSeq(value) {
		if len(word) >= shortestWord {
			all = append(all, word)
		}
	}
	for _, form := range all {
		if form != "" && !slices.ContainsFunc(r.patterns, func(p pattern) bool { return string(p.text) == form }) {
			r.patterns = append(r.patterns, pattern{[]byte(form), []byte(replacement)})
		}
	}
	slices.SortStableFunc(r.patterns, func(a, b pattern) int { return len(b.text) - len(a.text) })
}

func forms(value string) []string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	inJSON := quoted.String()[1 : quoted.Len()-len("\"\n")]
	inGoJSON, _ := json.Marshal(value) // which also escapes <, > and &
	inPath := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	all := []string{
		value, strings.ToLower(value), inJSON, asciiOnly(inJSON), strings.ReplaceAll(inJSON, "/", `\/`), string(inGoJSON[1 : len(inGoJSON)-1]),
		url.QueryEscape(value), inPath, strings.ReplaceAll(inPath, "%2F", "/"),
	}

	// In base64 a value reads differently at each of three offsets, and its edges
	// mix with their neighbours. What is left of a short one would match by chance.
	const shortestInBase64 = 8
	for offset := 0; offset < 3 && len(value) >= shortestInBase64; offset++ {
		encoded := base64.StdEncoding.EncodeToString([]byte(strings.Repeat(" ", offset) + value))
		all = append(all, encoded[(offset*8+5)/6:(offset+len(value))*8/6])
	}
	return all
}

// asciiOnly escapes JSON text as Python does by default.
func asciiOnly(text string) string {
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < 0x7f {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped)
}

// String redacts a whole text.
func (r *Redactor) String(text string) string {
	clean, _ := r.replace(nil, []byte(text), true)
	return string(clean)
}

// replace appends what is settled of data to clean, and returns the rest: an
// ending that may be the start of a value.
func (r *Redactor) replace(clean, data []byte, final bool) (_, held []byte) {
	// next is where each pattern next occurs, which keeps the scan linear.
	next := slices.Repeat([]int{-1}, len(r.patterns))
	for at, settled := 0, -1; ; {
		if settled < at {
			settled = r.unfinished(data, at, final)
		}
		first, start := -1, settled
		for i, p := range r.patterns {
			if next[i] < at {
				if next[i] = at + bytes.Index(data[at:], p.text); next[i] < at {
					next[i] = len(data)
				}
			}
			if next[i] < start {
				first, start = i, next[i]
			}
		}
		if clean = append(clean, data[at:start]...); first < 0 {
			return clean, data[settled:]
		}
		clean, at = append(clean, r.patterns[first].replacement...), start+len(r.patterns[first].text)
	}
}

// unfinished is the first position, from at, where data ends inside a pattern.
func (r *Redactor) unfinished(data []byte, at int, final bool) int {
	if final || len(r.patterns) == 0 {
		return len(data)
	}
	for i := max(at, len(data)-len(r.patterns[0].text)); i < len(data); i++ {
		for _, p := range r.patterns {
			if len(p.text) > len(data)-i && bytes.HasPrefix(p.text, data[i:]) {
				return i
			}
		}
	}
	return len(data)
}

// Writer redacts a stream, wherever its writes are cut. It holds back only what
// could be the start of a value, until Close, which does not close sink.
func (r *Redactor) Writer(sink io.Writer) io.WriteCloser { return &writer{Redactor: r, sink: sink} }

type writer struct {
	*Redactor
	sink        io.Writer
	held, clean []byte
}

func (w *writer) Write(p []byte) (int, error) {
	if len(w.patterns) == 0 {
		return w.sink.Write(p)
	}
	return len(p), w.pass(append(w.held, p...), false)
}

func (w *writer) Close() error { return w.pass(w.held, true) }

func (w *writer) pass(data []byte, final bool) (err error) {
	var held []byte
	w.clean, held = w.replace(w.clean[:0], data, final)
	w.held = data[:copy(data, held)]
	if len(w.clean) > 0 {
		_, err = w.sink.Write(w.clean)
	}
	return err
}
