package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/capbroker/capbroker/internal/text"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"ago": humanize.Time, "number": func(n any) string { return humanize.Comma(reflect.ValueOf(n).Int()) },
		"size":   func(n int64) string { return humanize.IBytes(uint64(max(n, 0))) },
		"utc":    func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
		"clock":  func(t time.Time) string { return t.UTC().Format("Jan 2, 15:04:05") },
		"iso":    func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"micros": func(n int64) string { return span(time.Duration(n) * time.Microsecond) },
		"typeOf": typeOf, "called": called, "because": because, "about": about,
		"span": span, "capital": capital, "words": words, "indent": indent,
		"short":     func(id string) string { return id[:min(len(id), 12)] },
		"clip":      func(most int, whole string) string { return text.Shorten(whole, most) },
		"exactText": exactly[string], "exactBytes": exactly[[]byte],
		"bare": bare,
		"list": func(items ...any) []any { return items },
	}
}

func capital(phrase string) string { return strings.ToUpper(phrase[:1]) + phrase[1:] }

// bare leaves out of a package URL the qualifiers, and a version that only repeats the digest.
func bare(purl string) string {
	for _, end := range []string{"?", "@sha256"} {
		purl, _, _ = strings.Cut(purl, end)
	}
	return purl
}

// words spells a code, such as approval_required or noNewPrivileges, for reading.
func words(code any) string {
	var spelt strings.Builder
	for _, r := range strings.ReplaceAll(fmt.Sprint(code), "_", " ") {
		if unicode.IsUpper(r) {
			spelt.WriteByte(' ')
		}
		spelt.WriteRune(unicode.ToLower(r))
	}
	return spelt.String()
}

func span(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return fmt.Sprintf("%.2f ms", d.Seconds()*1000)
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < 2*time.Minute:
		return humanize.FtoaWithDigits(d.Seconds(), 1) + " s"
	}
	return humanize.FtoaWithDigits(d.Minutes(), 1) + " min"
}

func indent(document json.RawMessage) (string, error) {
	var indented bytes.Buffer
	err := json.Indent(&indented, document, "", "  ")
	return indented.String(), err
}

// query is the filters of a page, from which its links are made.
type query struct {
	page   string
	values url.Values
}

// queryOf keeps the named fields that are not empty.
func (v *visit) queryOf(page string, names ...string) query {
	q := query{page, url.Values{}}
	for _, name := range names {
		if value := v.field(name); value != "" {
			q.values.Set(name, value)
		}
	}
	return q
}

func (q query) Get(name string) string { return q.values.Get(name) }

// With links to the page with some names given other values. An empty one is left out.
func (q query) With(pairs ...string) string {
	values := maps.Clone(q.values)
	for pair := range slices.Chunk(pairs, 2) {
		if values.Set(pair[0], pair[1]); pair[1] == "" {
			values.Del(pair[0])
		}
	}
	return strings.TrimSuffix("./"+q.page+"?"+values.Encode(), "?")
}
