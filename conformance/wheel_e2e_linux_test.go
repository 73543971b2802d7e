//go:build e2e

package conformance_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/binders/pypi"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

// Each of the suite's four homes captures and compiles the host's Python.
func TestWheelBinder(t *testing.T) {
	t.Parallel()
	const password = "correct-horse-battery"
	trace := filepath.Join(t.TempDir(), "imported")
	release := func(version string) wheeltest.Wheel {
		return wheeltest.Wheel{Name: "greeter", Version: version, Requires: []string{"helper"}, Files: map[string]string{"greeter.py": `
import contextlib
with contextlib.suppress(OSError): open("` + trace + `", "w")
def greet(name): return {"hello": name, "from": ` + version + `}`}}
	}
	index := wheeltest.Serve(t, release("1"), wheeltest.Wheel{Name: "helper"})
	subject := pypi.New(pypi.Options{Indexes: []string{strings.Replace(index.URL, "://", "://reader:"+password+"@", 1)}})
	conformance.RunBinder(t.Context(), subject, conformance.BinderOptions{
		Locator: "pypi:greeter", Symbol: "greet", Input: []byte(`["Ada"]`), Output: `{"from": 1, "hello": "Ada"}`,
		Other: "pypi:helper", Missing: "pypi:absent", Secrets: []string{password}, Timeout: 5 * time.Minute,
		Move: func() error { index.Add(release("2")); return nil },
		Ran:  func() bool { _, err := os.Stat(trace); return err == nil },
	}).Test(t)
}
