package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"text/tabwriter"

	json "github.com/go-json-experiment/json/v1"
	"golang.org/x/term"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
)

const (
	formatText   = "text"
	formatJSON   = "json"
	formatNDJSON = "ndjson"
)

func formats() []string { return []string{formatText, formatJSON, formatNDJSON} }

// printer writes cap's own output. In text, whatever it is given is made inert.
type printer struct {
	format           string
	stdout           *bufio.Writer
	stderr           io.Writer
	stderrIsTerminal bool
	encodeErr        error
}

func newPrinter() printer {
	return printer{format: formatText, stdout: bufio.NewWriter(os.Stdout), stderr: os.Stderr, stderrIsTerminal: isTerminal(os.Stderr)}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// flush reports output that was lost, unless its reader had left.
func (p *printer) flush() error {
	if err := p.stdout.Flush(); !errors.Is(err, syscall.EPIPE) {
		return cmp.Or(p.encodeErr, err)
	}
	return nil
}

// show prints value as a document, or else calls asText.
func (p *printer) show(value any, asText func()) {
	if p.format == formatText {
		asText()
	} else {
		p.document(value)
	}
}

func (p *printer) document(value any) {
	encoder := json.NewEncoder(p.stdout)
	encoder.SetEscapeHTML(false)
	if p.format == formatJSON {
		encoder.SetIndent("", "  ")
	}
	p.encodeErr = cmp.Or(p.encodeErr, encoder.Encode(value))
}

func (p *printer) line(format string, args ...any) {
	fmt.Fprintln(p.stdout, text.Inert(fmt.Sprintf(format, args...)))
}

func (p *printer) note(format string, args ...any) {
	_ = p.stdout.Flush()
	fmt.Fprintln(p.stderr, "cap:", text.Inert(fmt.Sprintf(format, args...)))
}

// failure indents a message's later lines, so that none can pass for one of cap's own.
func (p *printer) failure(failure *fault.Error, details ...string) {
	lines := strings.Split(strings.TrimSpace(failure.Message), "\n")
	p.note("%s", lines[0])
	for _, line := range append(lines[1:], details...) {
		fmt.Fprintln(p.stderr, "    ", text.Inert(line))
	}
	if failure.Hint != "" {
		p.note("hint: %s", failure.Hint)
	}
}

// table aligns rows of cells.
type table struct{ *tabwriter.Writer }

func newTable(out io.Writer) table { return table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = text.Inert(cell)
	}
	fmt.Fprintln(t, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

// field is a labelled value, or several, a line each. Empty ones are left out.
func (t table) field(label string, values ...string) {
	for _, value := range values {
		if value != "" {
			t.row(label, value)
			label = ""
		}
	}
}

func (t table) end() { _ = t.Flush() }
