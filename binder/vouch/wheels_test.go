package vouch_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder/vouch"
	"github.com/capbroker/capbroker/binders/pypi"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/provenance/provenancetest"
	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

func attested(w wheeltest.Wheel) wheeltest.Wheel {
	w.Provenance = provenancetest.PEP740(sigstore.As(author).Attest(w.Filename(), digest.FromBytes(w.Bytes())))
	return w
}

func TestWheels(t *testing.T) {
	app := attested(wheeltest.Wheel{Name: "app", Requires: []string{"plain", "signed", "swapped"}})
	wheels := []wheeltest.Wheel{app, {Name: "plain"}, attested(wheeltest.Wheel{Name: "signed"}), {Name: "swapped", Provenance: app.Provenance}}
	const closure = "verified absent verified invalid"
	s := newSite(t) // one home, as capturing Python takes a while
	use := func(t *testing.T, index string) {
		s.t, s.options.Binders[0] = t, pypi.New(pypi.Options{Indexes: []string{index}})
		s.open()
	}

	for _, html := range []bool{false, true} {
		t.Run(fmt.Sprint("a private index, HTML ", html), func(t *testing.T) {
			index := wheeltest.Serve(t, wheels...)
			index.HTML = html
			private := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { imagetest.BasicAuth(w, r, index) }))
			defer private.Close()
			use(t, "http://"+imagetest.User+":"+imagetest.Password+"@"+private.Listener.Addr().String()+"/simple")

			s.bind(asks("pypi:app"))
			bound := len(index.Requests())
			if signer := s.expect(asks("pypi:app"), closure)[0].Signers[0]; signer.Identity != author {
				t.Errorf("the signer is %v, not the certificate's", signer)
			}
			added := index.Requests()[bound:]
			if len(added) != 3 || slices.ContainsFunc(added, func(path string) bool { return !strings.HasSuffix(path, ".provenance") }) {
				t.Errorf("requests %v, want one for each wheel that has provenance", added)
			}
			quietly(t, index.Requests, func() { s.expect(asks("pypi:app"), closure) })
		})
	}

	t.Run("pins", func(t *testing.T) {
		use(t, wheeltest.Serve(t, wheels...).URL)
		pinned := asks("pypi:app")
		pinned.Pins = s.bind(pinned).Materials
		// Another index has no "plain", and other bytes under the name of "signed".
		rebuilt := attested(wheeltest.Wheel{Name: "signed", Headers: []string{"Summary: rebuilt"}})
		use(t, wheeltest.Serve(t, app, rebuilt, wheeltest.Wheel{Name: "swapped", Provenance: []byte("<html>Log in")}).URL)
		s.expect(pinned, "verified absent absent unavailable")
	})

	t.Run("pins of an unsigned wheel that is not stored", func(t *testing.T) {
		w := wheeltest.Wheel{Name: "locked"}
		index, pinned := wheeltest.Serve(t, w), asks("pypi:locked")
		use(t, index.URL)
		pinned.Pins = []workload.Material{{Role: workload.Artifact, PURL: "pkg:pypi/locked@1.0?file_name=" + w.Filename(), Digest: digest.FromBytes(w.Bytes())}}
		binding := s.bind(pinned)
		quietly(t, index.Requests, func() { s.expectOf(pinned, binding, observe.Absent) })
	})

	t.Run("a local wheel", func(t *testing.T) {
		index, local := wheeltest.Serve(t, wheels...), wheeltest.Wheel{Name: "secret", Requires: []string{"signed"}}
		use(t, index.URL)
		path := filepath.Join(t.TempDir(), local.Filename())
		write(t, path, local.Bytes())
		s.expect(asks("pypi:"+path), "absent verified")
		if slices.Contains(index.Requests(), "/simple/secret/") {
			t.Error("the index was told its name")
		}
	})
}

// BenchmarkWarm is all that a call adds once its provenance is known.
func BenchmarkWarm(b *testing.B) {
	for _, count := range []int{1, 10, 50} {
		b.Run(fmt.Sprint(count, " wheels"), func(b *testing.B) {
			var wheels []wheeltest.Wheel
			var names []string
			for i := 1; i < count; i++ {
				names = append(names, fmt.Sprint("dependency", i))
				wheels = append(wheels, attested(wheeltest.Wheel{Name: names[i-1]}))
			}
			s := newSite(b, wheeltest.Serve(b, append(wheels, attested(wheeltest.Wheel{Name: "app", Requires: names}))...).URL)
			req, v := asks("pypi:app"), vouch.New(s.options)
			binding := s.bind(req)
			call := func() {
				entries, err := v.Verify(b.Context(), s.options.Binders[0], req, binding, s.Host, true)
				changes, unread := v.SignerChanges(entries)
				if err := errors.Join(err, unread, v.Accept(entries)); err != nil || len(changes) > 0 || entries[0].Status != observe.Verified {
					b.Fatal(entries, changes, err)
				}
			}
			call()
			for b.Loop() {
				call()
			}
		})
	}
}
