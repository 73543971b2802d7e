//go:build e2e

package vouch_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi"
	"github.com/capbroker/capbroker/internal/provenance/provenancetest"
	"github.com/capbroker/capbroker/internal/shareddata"
	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/observe"
)

// TestRealProvenanceOfAWheel needs the package index, for the wheel alone.
func TestRealProvenanceOfAWheel(t *testing.T) {
	const filename = "abi3info-2024.10.8-py3-none-any.whl"
	must := func(content []byte, err error) []byte {
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	object := must(os.ReadFile(shareddata.Path(t, "sigstore/"+filename+".provenance")))
	root := shareddata.Path(t, "sigstore/trusted_root.json")
	s, req := newSite(t), binder.Request{Locator: "pypi:abi3info@2024.10.8", NoDeps: true}
	stored, err := s.Store.Open(s.bind(req).Materials[0].Digest)
	if err != nil {
		t.Fatal(err)
	}
	defer stored.Close()
	genuine := must(io.ReadAll(stored))

	serve := func(name string, wheel, object []byte) (stop func()) {
		index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			page := fmt.Appendf(nil, `<a href="/%s#sha256=%s" data-provenance="/provenance">`, name, digest.FromBytes(wheel).Encoded())
			_, _ = w.Write(map[string][]byte{"/abi3info/": page, "/" + name: wheel, "/provenance": object}[r.URL.Path])
		}))
		t.Cleanup(index.Close)
		s.options.Binders[0] = pypi.New(pypi.Options{Indexes: []string{index.URL}})
		s.open()
		return index.Close
	}

	stop := serve(filename, genuine, object)
	s.expect(req, observe.Unavailable) // the test's own root knows no public authority
	stop()
	s.options.TrustedRoot = root
	offline := req
	offline.Offline = true
	want := observe.Signer{
		Issuer:     "https://token.actions.githubusercontent.com",
		Identity:   "https://github.com/woodruffw/abi3info/.github/workflows/release.yml@refs/tags/v2024.10.08",
		Repository: "https://github.com/woodruffw/abi3info",
		TrustRoot:  digest.FromBytes(must(os.ReadFile(root))),
	}
	if got := s.expect(offline, observe.Verified)[0].Signers; len(got) != 1 || got[0] != want {
		t.Errorf("signers %v, want %v", got, want)
	}

	s.useTUF(provenancetest.ServeTUF(t, must(os.ReadFile(root))))
	serve(filename, genuine, bytes.Replace(object, []byte("woodruffw/abi3info"), []byte("someone/else"), 1))
	if got := s.expect(req, observe.Verified)[0].Signers; got[0] != want {
		t.Errorf("the index's publisher changed the signer to %v", got)
	}

	serve(filename, wheeltest.Wheel{Name: "abi3info", Version: "2024.10.8"}.Bytes(), object)
	s.expect(req, observe.Invalid)
	serve("abi3info-2024.10.8-1-py3-none-any.whl", genuine, object)
	s.expect(req, observe.Invalid)
	serve(filename, genuine, bytes.Replace(object, []byte("MEQCIELMZ"), []byte("MEQCIELMY"), 1))
	s.expect(req, observe.Invalid)
}
