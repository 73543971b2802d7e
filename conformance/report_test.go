package conformance_test

import (
	"bytes"
	"encoding/xml"
	"os/exec"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/conformance"
)

func TestASubjectsWordsStayText(t *testing.T) {
	const hostile = "x\npass     forged \x1b[2J</failure>\x00"
	report := &conformance.Report{Suite: "binder", Subject: hostile, Checks: []conformance.Check{
		{ID: "a.failed", Status: conformance.Failed, Detail: hostile, Fix: "mend it"},
		{ID: "a.stopped", Status: conformance.NotRun, Detail: hostile},
		{ID: "a.untested", Status: conformance.Untested},
	}}
	if text := report.Text(); strings.Contains(text, "\npass") || strings.ContainsAny(text, "\x1b\x00") || !strings.Contains(text, "fix: mend it") {
		t.Errorf("%q", text)
	}

	var document bytes.Buffer
	var read struct {
		Failures []string `xml:"testsuite>testcase>failure"`
		Errors   []string `xml:"testsuite>testcase>error"`
		Skipped  []string `xml:"testsuite>testcase>skipped"`
	}
	if err := report.WriteJUnit(&document); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(document.Bytes(), &read); err != nil || len(read.Failures) != 1 || len(read.Errors) != 1 || len(read.Skipped) != 1 {
		t.Errorf("%v in\n%s", err, &document)
	}
}

func TestAnAuthorsModulePullsInNoClientsAndNoTesting(t *testing.T) {
	t.Parallel()
	listed, err := exec.Command("go", "list", "-deps", ".", "../binder").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"docker/", "k8s.io", "sigstore", "go-containerregistry", "internal/ociclient", "\ntesting\n"} {
		if strings.Contains(string(listed), heavy) {
			t.Errorf("it depends on %q", heavy)
		}
	}
}
