package provenance_test

import (
	"bytes"
	"testing"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"

	"github.com/capbroker/capbroker/internal/provenance/provenancetest"
	"github.com/capbroker/capbroker/observe"
)

func TestEachVersionOfTheBundle(t *testing.T) {
	trust := trustIn(t, sigstore.Root)
	for mediaType, chained := range map[string]bool{"+json;version=0.1": true, "+json;version=0.2": true, "+json;version=0.3": false, ".v0.3+json": false} {
		// Only in 0.1 does a log's promise stand for its proof.
		signed := sigstore.As(author).Sign(content)
		if mediaType != "+json;version=0.1" {
			signed = sigstore.AttestInRekor2(author, subject)
		}
		signed.MediaType = "application/vnd.dev.sigstore.bundle" + mediaType
		material := signed.VerificationMaterial
		leaf := material.GetCertificate()
		if chain := material.GetX509CertificateChain(); chain != nil {
			leaf = chain.GetCertificates()[0]
		}
		if material.Content = (&protobundle.VerificationMaterial_Certificate{Certificate: leaf}); chained {
			material.Content = &protobundle.VerificationMaterial_X509CertificateChain{
				X509CertificateChain: &protocommon.X509CertificateChain{Certificates: []*protocommon.X509Certificate{leaf}},
			}
		}
		expect(t, mediaType, trust, observe.Verified, bundled(signed.JSON()))
		material.TlogEntries[0].InclusionProof, material.TlogEntries[0].InclusionPromise = nil, nil
		expect(t, mediaType+" with neither", trust, observe.Invalid, bundled(signed.JSON()))
	}
}

func TestALaterVersionOfAnotherShapeSpoilsNothing(t *testing.T) {
	trust := trustIn(t, sigstore.Root)
	for _, members := range []string{`"verificationMaterial":[]`, `"newContent":{}`} {
		later := bundled([]byte(`{"mediaType":"application/vnd.dev.sigstore.bundle.v0.4+json",` + members + `}`))
		expect(t, members, trust, observe.Unavailable, later)
		expect(t, members+" beside a good one", trust, observe.Verified, later, bundled(key.Sign(content).JSON()))
	}
	good := provenancetest.PEP740(sigstore.As(author).Attest(wheelName, subject))
	for added, want := range map[string]observe.ProvenanceStatus{`{"version":2,"envelope":"x"}`: observe.Verified, `{"version":1,"envelope":"x"}`: observe.Invalid} {
		expect(t, added, trust, want, indexed(bytes.Replace(good, []byte(`"attestations":[`), []byte(`"attestations":[`+added+","), 1)))
	}
}
