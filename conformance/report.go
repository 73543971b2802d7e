package conformance

import "slices"

// Status is what came of one check.
type Status string

// The results of a check. Only Failed and NotRun count against a report.
const (
	Passed Status = "pass"
	Failed Status = "fail"
	// NotRun means that the check applies, and could not be carried out.
	NotRun Status = "not_run"
	// NotApplicable means that the rule is about something that the subject does not have.
	NotApplicable Status = "not_applicable"
	// Untested means that the caller gave the check nothing to work with, and said that it would not.
	Untested Status = "untested"
	// Waived means that the caller accepts the lack of something which the subject admits to.
	Waived Status = "waived"
)

// Check is one rule and what came of it.
type Check struct {
	// ID is stable across releases.
	ID     string `json:"id"`
	Rule   string `json:"rule"`
	Status Status `json:"status"`
	// Detail is what was seen. It may quote the subject's own words.
	Detail string `json:"detail,omitempty"`
	// Fix says how to mend a failure of this check.
	Fix    string `json:"fix"`
	Millis int64  `json:"durationMs"`
}

// Report is the result of one suite.
type Report struct {
	// Suite is "protocol", "binder" or "backend".
	Suite   string `json:"suite"`
	Subject string `json:"subject"`
	// Passed is true if some check passed, and none failed or could not run.
	Passed bool `json:"passed"`
	// Complete is true if every check that applies was carried out. The subject
	// conforms only if the report is both Passed and Complete.
	Complete bool `json:"complete"`
	// LeftOut counts the suite's checks that were not asked for, and so are not in Checks.
	LeftOut int     `json:"leftOut,omitempty"`
	Checks  []Check `json:"checks"`
}

// Check finds a check by its id. One that is not in the report did not run.
func (r *Report) Check(id string) Check {
	if i := slices.IndexFunc(r.Checks, func(c Check) bool { return c.ID == id }); i >= 0 {
		return r.Checks[i]
	}
	return Check{ID: id, Status: NotRun}
}

// T is the part of *testing.T that Test needs.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Logf(format string, args ...any)
}

// Test fails t unless the report passed, and logs every check either way.
func (r *Report) Test(t T) {
	t.Helper()
	if r.Passed {
		t.Logf("%s", r.Text())
	} else {
		t.Errorf("%s", r.Text())
	}
}
