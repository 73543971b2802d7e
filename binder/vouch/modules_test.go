package vouch_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/binder/vouch"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/provenance/provenancetest"
	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/observe"
)

// module saves a new module, with a bundle beside it unless by is nil.
func module(t *testing.T, by provenancetest.Signer) (locator string) {
	content := wasmtest.Print(t.TempDir()).Bytes()
	path := wasmtest.File(t, "tool.wasm", content)
	if by != nil {
		write(t, path+".sigstore.json", by.Sign(content).JSON())
	}
	return "wasm:" + path
}

func TestABundleBesideAFileCountsAtOnce(t *testing.T) {
	s, content := newSite(t), wasmtest.Print("hello").Bytes()
	path := wasmtest.File(t, "tool.wasm", content)
	req, bundle := offline("wasm:"+path), path+".sigstore.json"
	s.expect(req, observe.Absent)
	write(t, bundle, key.Sign(content).JSON())
	s.expect(req, observe.Verified)
	write(t, bundle, sigstore.As(author).Sign([]byte("another module")).JSON())
	s.expect(req, observe.Invalid)
	if err := os.Remove(bundle); err != nil {
		t.Fatal(err)
	}
	s.expect(req, observe.Absent)
	if err := os.Symlink(bundle, bundle); err != nil {
		t.Fatal(err)
	}
	if detail := s.expect(refreshes(req.Locator), observe.Unavailable)[0].Detail; strings.Contains(detail, filepath.Dir(path)) {
		t.Errorf("the detail holds a path of the host: %s", detail)
	}
}

func TestABundleBesideAURL(t *testing.T) {
	content := wasmtest.Print("hello").Bytes()
	files := map[string][]byte{
		"/signed.wasm": content, "/signed.wasm.sigstore.json": sigstore.As(author).Sign(content).JSON(),
		"/plain.wasm": content,
		"/site.wasm":  content, "/site.wasm.sigstore.json": []byte("<html>Welcome"),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" || r.URL.RawQuery != "token=hunter2" || files[r.URL.Path] == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(files[r.URL.Path])
	}))
	defer server.Close()
	s := newSite(t)
	for name, want := range map[string]observe.ProvenanceStatus{"signed": observe.Verified, "plain": observe.Absent, "site": observe.Unavailable} {
		locator := "wasm:http://me:hunter2@" + server.Listener.Addr().String() + "/" + name + ".wasm?token=hunter2"
		if detail := s.expect(asks(locator), want)[0].Detail; strings.Contains(detail, "hunter2") {
			t.Errorf("the detail holds a credential: %s", detail)
		}
	}
}

func TestTheRootIsFetchedOnlyForAKeylessSignature(t *testing.T) {
	s, repository := newSite(t), provenancetest.ServeTUF(t, sigstore.Root)
	s.useTUF(repository)
	signed := module(t, sigstore.As(author))
	s.expect(asks(module(t, nil)), observe.Absent)
	s.expect(asks(module(t, key)), observe.Verified)
	s.expect(offline(signed), observe.Unavailable)
	if n := repository.Requests.Load(); n != 0 {
		t.Fatalf("%d requests before the root was needed", n)
	}
	s.expect(asks(signed), observe.Verified)
	fetched := repository.Requests.Load()
	s.expect(asks(module(t, sigstore.As(author))), observe.Verified)
	if repository.Requests.Load() != fetched {
		t.Error("a fresh root was fetched again")
	}
}

func TestANewRootFromTUFRetiresOldVerdicts(t *testing.T) {
	s, repository, successor := newSite(t), provenancetest.ServeTUF(t, sigstore.Root), provenancetest.NewSigstore()
	s.useTUF(repository)
	earlier := module(t, sigstore.As(author))
	s.expect(asks(earlier), observe.Verified)
	repository.Publish(successor.Root)
	s.later = 25 * time.Hour
	s.expect(asks(module(t, successor.As(author))), observe.Verified)
	s.expect(asks(earlier), observe.Unavailable)
}

func TestAStalledRootIsWaitedForOnce(t *testing.T) {
	s, repository := newSite(t), provenancetest.ServeTUF(t, sigstore.Root)
	s.useTUF(repository)
	signed := module(t, sigstore.As(author))
	repository.Stall.Store(true)
	s.patience = 20 * time.Millisecond
	s.expect(asks(signed), observe.Unavailable)
	repository.Stall.Store(false)
	s.patience = time.Minute
	s.expect(asks(signed), observe.Unavailable)
	s.expect(asks(module(t, sigstore.As(author))), observe.Unavailable)
	s.required = true
	s.expect(asks(signed), observe.Verified)
}

func TestAnOldRootOutlivesItsRepositoryForAWeek(t *testing.T) {
	s, repository := newSite(t), provenancetest.ServeTUF(t, sigstore.Root)
	s.useTUF(repository)
	s.expect(asks(module(t, sigstore.As(author))), observe.Verified)
	repository.Close()
	s.later = 6 * 24 * time.Hour
	s.expect(asks(module(t, sigstore.As(author))), observe.Verified)
	s.later = 8 * 24 * time.Hour
	s.expect(asks(module(t, sigstore.As(author))), observe.Unavailable)
	s.expect(offline(module(t, sigstore.As(author))), observe.Verified)
}

func TestARepositoryWithOtherKeysGivesNoRoot(t *testing.T) {
	s := newSite(t)
	s.useTUF(provenancetest.ServeTUF(t, sigstore.Root))
	s.options.TUFURL = provenancetest.ServeTUF(t, sigstore.Root).URL
	s.expect(asks(module(t, sigstore.As(author))), observe.Unavailable)
}

func TestBadConfigurationIsAnErrorEvenWithNothingSigned(t *testing.T) {
	junk, missing := provenancetest.File(t, []byte("{}")), filepath.Join(t.TempDir(), "missing")
	mirror := provenancetest.ServeTUF(t, sigstore.Root).URL
	s, req := newSite(t), asks(module(t, nil))
	s.expect(req, observe.Absent)
	for _, options := range []vouch.Options{
		{TrustedRoot: junk},
		{TrustedRoot: missing},
		{TUFURL: mirror, Keys: []string{junk}},
		{TUFURL: mirror, Keys: []string{missing}},
		{TUFURL: mirror, TUFRoot: junk},
		{TUFURL: mirror, TUFRoot: missing},
		{TUFURL: "not a URL"},
	} {
		options.Home, options.Binders = s.Home, s.options.Binders
		s.options = options
		if _, err := s.try(req, s.bind(req)); !fault.Is(err, fault.Usage) || fault.From(err).Hint == "" {
			t.Errorf("%+v: error %v", options, err)
		}
	}
}
