package vouch_test

import (
	"context"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// repacker gives one bundle for whatever has a source.
type repacker struct{ bundle []byte }

func (repacker) Info() binder.Info { return binder.Info{ID: "test/repacker"} }

func (repacker) Bind(context.Context, binder.Request, binder.Host) (*binder.Binding, error) {
	return nil, nil
}

func (r repacker) AttestationSource(binder.Request) (string, error) { return string(r.bundle), nil }

func (r repacker) Attestations(_ context.Context, _ binder.Request, subject binder.Subject) (found []workload.Attestation, _ error) {
	for _, source := range subject.Sources {
		found = append(found, workload.Attestation{
			Format: workload.SigstoreBundle, Subject: source.Digest, Data: r.bundle,
			SubjectSHA512: digest.SHA512.FromString("other").Encoded(),
		})
	}
	return found, nil
}

func TestADependencysSourceMayBeSignedByItsSHA512(t *testing.T) {
	for _, c := range []struct {
		signed string
		stored bool
		want   observe.ProvenanceStatus
	}{{"tarball", true, observe.Verified}, {"other", true, observe.Invalid}, {"other", false, observe.Unavailable}} {
		s := newSite(t)
		if c.stored {
			if _, err := s.Store.Put(strings.NewReader("tarball"), ""); err != nil {
				t.Fatal(err)
			}
		}
		s.options.Binders = []binder.MetabolicBinder{repacker{sigstore.As(author).Attest("dep", digest.SHA512.FromString(c.signed)).JSON()}}
		s.expectOf(asks("npm:app"), &binder.Binding{BinderID: "test/repacker", Materials: []workload.Material{
			{Role: workload.Dependency, PURL: "pkg:npm/dep@1", Digest: digest.FromString("layer")},
			{Role: workload.Source, PURL: "pkg:npm/dep@1", Digest: digest.FromString("tarball")},
		}}, c.want)
	}
}
