package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/internal/text"
)

// listing holds the options that every list takes.
type listing struct {
	fields   []string
	sanitize string
	// live, if set, has each row printed at once, as the next may be long in coming.
	live widths
	// none is said in place of a table with no rows.
	none string
}

func (l *listing) register(command *cobra.Command) {
	command.Flags().StringSliceVar(&l.fields, "fields", nil, "keep only these `FIELDS`, such as id,usage.wallMicros")
	l.sanitize = "none"
	choice(command, command.Flags(), &l.sanitize, "sanitize", "", "spell out control characters in JSON strings too", "none", "basic")
}

// row is one item of a list: its document, and its cells in a table.
type row struct {
	value any
	cells []string
}

func rowsOf[T any](items []T, cells func(T) []string) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for _, item := range items {
			if !yield(row{item, cells(item)}, nil) {
				return
			}
		}
	}
}

func rowsFrom[T any](items iter.Seq2[T, error], shape func(T) row) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for item, err := range items {
			if err != nil {
				yield(row{}, err)
				return
			}
			if !yield(shape(item), nil) {
				return
			}
		}
	}
}

// widths aligns rows that are printed one at a time: each column, by its heading, is as wide as it has ever been.
type widths map[string]int

func (w widths) pad(heading, cells []string) []string {
	if w == nil {
		return cells
	}
	padded := slices.Clone(cells)
	for i, name := range heading[:len(heading)-1] {
		w[name] = max(w[name], len(name), utf8.RuneCountInString(cells[i]))
		padded[i] = fmt.Sprintf("%-*s", w[name], cells[i])
	}
	return padded
}

// list prints rows as they come, so memory stays flat however many there are.
func (p *printer) list(l listing, heading []string, rows iter.Seq2[row, error]) error {
	const alignedTogether = 1000
	cells, count := newTable(p.stdout), 0
	defer cells.end()
	if len(l.fields) > 0 {
		heading = l.fields
	}
	absent := slices.Clone(l.fields)
	heading = strings.Split(strings.ToUpper(strings.Join(heading, "\t")), "\t")
	for row, err := range rows {
		if err == nil {
			row, err = l.shape(row)
		}
		if err != nil {
			return p.abandonList(count, err)
		}
		absent = slices.DeleteFunc(absent, func(field string) bool { return row.cells[slices.Index(l.fields, field)] != "null" })
		// A row that stopped short would end its column, and the next rows would not line up.
		if last := len(row.cells) - 1; last >= 0 && row.cells[last] == "" {
			row.cells[last] = "-"
		}
		row.cells = l.live.pad(heading, row.cells)
		switch {
		case p.format == formatText && count == 0:
			cells.row(l.live.pad(heading, heading)...)
		case p.format == formatJSON && count == 0:
			fmt.Fprint(p.stdout, "[")
		case p.format == formatJSON:
			fmt.Fprint(p.stdout, ",")
		}
		p.show(row.value, func() { cells.row(row.cells...) })
		if count++; l.live != nil || count%alignedTogether == 0 {
			cells.end()
			if p.stdout.Flush() != nil {
				return nil
			}
		}
	}
	cells.end()
	switch {
	case p.format == formatJSON && count == 0:
		fmt.Fprintln(p.stdout, "[]")
	case p.format == formatJSON:
		fmt.Fprintln(p.stdout, "]")
	case p.format == formatText && count == 0 && l.none != "":
		p.note("%s", l.none)
	case p.format == formatText && count > 0 && len(absent) > 0:
		p.note("no row has %s; --output json shows the fields that there are", strings.Join(absent, " or "))
	}
	return nil
}

// abandonList keeps stdout to one document: an array that has begun is closed,
// and the error goes to stderr.
func (p *printer) abandonList(printed int, err error) error {
	if p.format == formatJSON && printed > 0 {
		fmt.Fprintln(p.stdout, "]")
		p.format = formatText
	}
	return err
}

// shape applies --fields and --sanitize.
func (l listing) shape(r row) (row, error) {
	if len(l.fields) == 0 && l.sanitize == "none" {
		return r, nil
	}
	encoded, err := json.Marshal(r.value)
	if err != nil {
		return r, err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	r.value = nil
	if err := decoder.Decode(&r.value); err != nil {
		return r, err
	}
	if l.sanitize == "basic" {
		r.value = sanitized(r.value)
	}
	if len(l.fields) > 0 {
		r = project(r.value, l.fields)
	}
	return r, nil
}

// project keeps the fields at their own depth. One that is absent is null.
func project(document any, fields []string) (projected row) {
	kept := map[string]any{}
	for _, field := range fields {
		value, into := document, kept
		names := strings.Split(strings.TrimSpace(field), ".")
		for i, name := range names {
			object, _ := value.(map[string]any)
			if value = object[name]; i == len(names)-1 {
				into[name] = value
				break
			}
			if _, ok := into[name].(map[string]any); !ok {
				into[name] = map[string]any{}
			}
			into = into[name].(map[string]any)
		}
		projected.cells = append(projected.cells, plain(value))
	}
	projected.value = kept
	return projected
}

// plain is a string bare, and anything else as JSON.
func plain(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(encoded.String())
}

func sanitized(value any) any {
	switch value := value.(type) {
	case string:
		return text.Inert(value)
	case []any:
		for i := range value {
			value[i] = sanitized(value[i])
		}
	case map[string]any:
		clean := make(map[string]any, len(value))
		for key, member := range value {
			clean[text.Inert(key)] = sanitized(member)
		}
		return clean
	}
	return value
}
