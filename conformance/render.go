package conformance

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/capbroker/capbroker/internal/text"
)

func (r *Report) count(status Status) (n int) {
	for _, c := range r.Checks {
		if c.Status == status {
			n++
		}
	}
	return n
}

// Text is the report for a terminal: a line for each check, and then the totals.
func (r *Report) Text() string {
	var out strings.Builder
	labels := map[Status]string{Passed: "pass", Failed: "FAIL", NotRun: "NOT RUN", NotApplicable: "n/a", Untested: "UNTESTED", Waived: "waived"}
	width := 0
	for _, c := range r.Checks {
		width = max(width, len(c.ID))
	}
	// One cause can stop many checks, and is told once, so that it does not bury the failure.
	stopped := map[string][]string{}
	var causes []string
	for _, c := range r.Checks {
		if c.Status == NotRun {
			if stopped[c.Detail] == nil {
				causes = append(causes, c.Detail)
			}
			stopped[c.Detail] = append(stopped[c.Detail], c.ID)
			continue
		}
		fmt.Fprintf(&out, "%-9s%-*s  %s\n", labels[c.Status], width, c.ID, c.Rule)
		if c.Detail != "" {
			fmt.Fprintf(&out, "%11s%s\n", "", oneLine(c.Detail))
		}
		if c.Status == Failed {
			fmt.Fprintf(&out, "%11sfix: %s\n", "", c.Fix)
		}
	}
	for _, cause := range causes {
		fmt.Fprintf(&out, "%-9s%s\n%11s%s\n", labels[NotRun], strings.Join(stopped[cause], ", "), "", oneLine(cause))
	}
	return out.String() + "\n" + r.conclusion()
}

// conclusion says "passes" only of a whole suite.
func (r *Report) conclusion() string {
	var out strings.Builder
	summary := "FAILS"
	if r.Passed {
		summary = map[bool]string{true: "passes", false: "is ONLY PARTLY TESTED by"}[r.Complete]
	}
	fmt.Fprintf(&out, "%s %s the %s suite: %d passed", oneLine(r.Subject), summary, r.Suite, r.count(Passed))
	for _, status := range []Status{Failed, NotRun, Untested, Waived, NotApplicable} {
		if n := r.count(status); n > 0 {
			fmt.Fprintf(&out, ", %d %s", n, strings.NewReplacer("_", " ", "fail", "failed").Replace(string(status)))
		}
	}
	if r.LeftOut > 0 {
		fmt.Fprintf(&out, ", %d not asked for", r.LeftOut)
	}
	for _, c := range r.Checks {
		if c.Status == Untested {
			fmt.Fprintf(&out, "\n  %s is untested: %s", c.ID, oneLine(c.Detail))
		}
	}
	return out.String() + "\n"
}

// oneLine keeps a subject's words from forging a line of the report.
func oneLine(s string) string { return text.Inert(strings.Join(strings.Fields(s), " ")) }

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Seconds float64    `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes the report as JUnit XML. A check that could not run is an error
// there, since CI systems count a skipped test as green.
func (r *Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{
		Name: r.Suite + " " + r.Subject, Tests: len(r.Checks),
		Failures: r.count(Failed), Errors: r.count(NotRun), Skipped: r.count(NotApplicable) + r.count(Waived) + r.count(Untested),
	}
	for _, c := range r.Checks {
		entry := junitCase{Name: c.ID, Class: "conformance." + r.Suite, Seconds: float64(c.Millis) / 1000}
		note := &junitNote{Message: c.Detail, Text: c.Rule}
		switch c.Status {
		case Failed:
			note.Text += "\nfix: " + c.Fix
			entry.Failure = note
		case NotRun:
			entry.Error = note
		case NotApplicable, Waived, Untested:
			note.Message = string(c.Status) + ": " + c.Detail
			entry.Skipped = note
		}
		suite.Cases = append(suite.Cases, entry)
	}
	document, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	}
	return err
}
