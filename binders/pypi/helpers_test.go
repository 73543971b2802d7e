package pypi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

// sharedHome saves each test the capture of Python. So that a test's wheels are
// not stored already, it gives them names or contents of its own.
var sharedHome string

func TestMain(m *testing.M) {
	var err error
	if sharedHome, err = os.MkdirTemp("", "pypi-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(sharedHome)
	m.Run()
}

// site is a binder, in a rig.
type site struct {
	*rig.Rig
	binder *pypi.Binder
}

// withoutPipSettings keeps this machine's settings out of a test.
func withoutPipSettings(t *testing.T) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "PIP_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	t.Setenv("NETRC", os.DevNull)
	t.Setenv("REQUESTS_CA_BUNDLE", "")
}

func newSite(t *testing.T, indexes ...string) site {
	t.Helper()
	withoutPipSettings(t)
	b := pypi.New(pypi.Options{Indexes: indexes})
	return site{rig.In(t, sharedHome, b), b}
}

// try goes round the registry's cache.
func (s site) try(t *testing.T, req binder.Request) (*binder.Binding, error) {
	return s.binder.Bind(t.Context(), req, s.Host)
}

func (s site) bind(t *testing.T, req binder.Request) *binder.Binding {
	t.Helper()
	binding, err := s.try(t, req)
	if err == nil {
		err = binding.Validate()
	}
	if err != nil {
		t.Fatalf("bind %s: %v", req.Locator, err)
	}
	return binding
}

func (s site) refuses(t *testing.T, req binder.Request, code fault.Code, says string) {
	t.Helper()
	_, err := s.try(t, req)
	if !fault.Is(err, code) || !strings.Contains(err.Error()+" "+fault.From(err).Hint, says) {
		t.Errorf("bind %s: error = %v, want %s with %q", req.Locator, err, code, says)
	}
}

// call returns a function's result, as JSON.
func (s site) call(t *testing.T, locator, symbol string) string {
	t.Helper()
	call := rig.Call(locator)
	call.Symbol, call.Input = symbol, json.RawMessage("[]")
	return string(s.Complete(t, call).Value)
}

func describing(locator string) binder.Request {
	return binder.Request{Locator: locator, Describe: true}
}

func closureOf(binding *binder.Binding) string {
	needs, _ := binding.Metadata["closure"].([]string)
	return strings.Join(append([]string{fmt.Sprint(binding.Metadata["version"])}, needs...), " ")
}

// fresh is a wheel that no earlier test has stored.
func fresh(t *testing.T, name, version string, requires ...string) wheeltest.Wheel {
	return wheeltest.Wheel{Name: name, Version: version, Requires: requires, Headers: []string{"Keywords: " + t.TempDir()}}
}

// serve starts a server until the test ends, and gives its address as an index.
func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/simple"
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}
