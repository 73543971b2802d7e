package vouch_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/vouch"
	"github.com/capbroker/capbroker/binders/oci"
	"github.com/capbroker/capbroker/binders/pypi"
	"github.com/capbroker/capbroker/binders/wasm"
	"github.com/capbroker/capbroker/internal/provenance/provenancetest"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/observe"
)

const author = "author@example.com"

var (
	sigstore = provenancetest.NewSigstore()
	key      = provenancetest.NewKey()
)

// site is the real binders, and a verifier that trusts sigstore and key.
type site struct {
	*rig.Rig
	t       testing.TB
	options vouch.Options

	required        bool
	later, patience time.Duration
}

func newSite(t testing.TB, indexes ...string) *site {
	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	binders := []binder.MetabolicBinder{pypi.New(pypi.Options{Indexes: indexes}), oci.New(oci.Options{}), wasm.New(wasm.Options{})}
	s := &site{t: t, patience: time.Minute, options: vouch.Options{
		Home: rig.TempDir(t), Binders: binders,
		TrustedRoot: provenancetest.File(t, sigstore.Root), Keys: []string{provenancetest.File(t, key.PEM)},
	}}
	s.open()
	return s
}

func (s *site) open() { s.Rig = rig.In(s.t, s.options.Home, s.options.Binders...) }

func (s *site) useTUF(repository *provenancetest.TUF) {
	s.options.TrustedRoot, s.options.TUFURL, s.options.TUFRoot = "", repository.URL, provenancetest.File(s.t, repository.Anchor)
}

func (s *site) bind(req binder.Request) *binder.Binding {
	s.t.Helper()
	req.Describe = true
	binding, err := s.Bind(s.t.Context(), req)
	if err != nil {
		s.t.Fatal(err)
	}
	return binding
}

// try uses a new verifier, as a new process would.
func (s *site) try(req binder.Request, binding *binder.Binding) ([]observe.Provenance, error) {
	v := vouch.New(s.options)
	v.Later(s.later)
	v.SetPatience(s.patience)
	i := slices.IndexFunc(s.options.Binders, func(b binder.MetabolicBinder) bool { return b.Info().ID == binding.BinderID })
	return v.Verify(s.t.Context(), s.options.Binders[i], req, binding, s.Host, s.required)
}

// expect binds and verifies. want is the statuses of the entries, joined by spaces.
func (s *site) expect(req binder.Request, want observe.ProvenanceStatus) []observe.Provenance {
	s.t.Helper()
	return s.expectOf(req, s.bind(req), want)
}

func (s *site) expectOf(req binder.Request, binding *binder.Binding, want observe.ProvenanceStatus) []observe.Provenance {
	s.t.Helper()
	entries, err := s.try(req, binding)
	var got []string
	for _, entry := range entries {
		got = append(got, string(entry.Status))
	}
	if err != nil || strings.Join(got, " ") != string(want) {
		s.t.Fatalf("%s: got %+v, error %v; want %s", req.Locator, entries, err, want)
	}
	return entries
}

func asks(locator string) binder.Request      { return binder.Request{Locator: locator} }
func refreshes(locator string) binder.Request { return binder.Request{Locator: locator, Refresh: true} }
func offline(locator string) binder.Request   { return binder.Request{Locator: locator, Offline: true} }

// quietly fails the test if step adds to a server's requests.
func quietly(t *testing.T, requests func() []string, step func()) {
	t.Helper()
	before := len(requests())
	step()
	if added := requests()[before:]; len(added) > 0 {
		t.Errorf("needless requests: %v", added)
	}
}

func write(t testing.TB, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}
