package provenance_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/provenance"
	"github.com/capbroker/capbroker/internal/provenance/provenancetest"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

const (
	wheelName = "my_tool-1.0-py2.py3-none-any.whl"
	author    = "author@example.com"
)

var (
	content = []byte("the material")
	subject = digest.FromBytes(content)

	sigstore, otherSigstore = provenancetest.NewSigstore(), provenancetest.NewSigstore()
	key, otherKey           = provenancetest.NewKey(), provenancetest.NewKey()
)

func trustIn(t testing.TB, root []byte) provenance.Trust {
	t.Helper()
	parsed, err := provenance.ParseRoot(root)
	if err != nil {
		t.Fatal(err)
	}
	keys, err := provenance.ParseKeys(slices.Concat(provenancetest.NewKey().PEM, key.PEM))
	if err != nil {
		t.Fatal(err)
	}
	return provenance.Trust{Root: parsed, Keys: keys}
}

func bundled(text []byte) workload.Attestation {
	return workload.Attestation{Format: workload.SigstoreBundle, Subject: subject, Data: text}
}

func indexed(text []byte) workload.Attestation {
	return workload.Attestation{Format: workload.PEP740, Subject: subject, Name: wheelName, Data: text}
}

func layered(format workload.AttestationFormat, layer imagetest.Blob) workload.Attestation {
	return workload.Attestation{Format: format, Subject: subject, Data: layer.Bytes, Annotations: layer.Annotations}
}

type (
	signer    = provenancetest.Signer
	signature = provenancetest.Signature
	// encoder signs some bytes, lets alter at the signature, and offers it for subject.
	encoder func(by signer, signed []byte, alter func(signature) signature) workload.Attestation
)

func intact(s signature) signature { return s }

var formats = map[string]encoder{
	"bundle of bytes": func(by signer, signed []byte, alter func(signature) signature) workload.Attestation {
		return bundled(alter(by.Sign(signed)).JSON())
	},
	"bundle of a statement": func(by signer, signed []byte, alter func(signature) signature) workload.Attestation {
		return bundled(alter(by.Attest("", digest.FromBytes(signed))).JSON())
	},
	"cosign signature": func(by signer, signed []byte, alter func(signature) signature) workload.Attestation {
		payload := provenancetest.SimpleSigning(digest.FromBytes(signed))
		return layered(workload.CosignSignature, alter(by.Sign(payload)).SignatureLayer(payload))
	},
	"cosign attestation": func(by signer, signed []byte, alter func(signature) signature) workload.Attestation {
		return layered(workload.CosignAttestation, alter(by.Attest("", digest.FromBytes(signed))).AttestationLayer())
	},
	"PEP 740": func(by signer, signed []byte, alter func(signature) signature) workload.Attestation {
		return indexed(provenancetest.PEP740(alter(by.Attest(wheelName, digest.FromBytes(signed)))))
	},
}

func expect(t *testing.T, what string, trust provenance.Trust, want observe.ProvenanceStatus, attestations ...workload.Attestation) []observe.Signer {
	t.Helper()
	got := provenance.Read(attestations).Judge(trust)
	explained := want == observe.Invalid || want == observe.Unavailable
	if got.Status != want || explained != (got.Detail != "") || (want == observe.Verified) != (len(got.Signers) > 0) {
		t.Errorf("%s: got %+v, want %s", what, got, want)
	}
	return got.Signers
}

func TestKeylessSignatures(t *testing.T) {
	trust, by := trustIn(t, sigstore.Root), sigstore.As(author)
	backdated := func(s signature) signature {
		s.VerificationMaterial.TlogEntries[0].IntegratedTime--
		return s
	}
	for name, encode := range formats {
		good := encode(by, content, intact)
		want := []observe.Signer{{Issuer: provenancetest.Issuer, Identity: author, TrustRoot: digest.FromBytes(sigstore.Root)}}
		if got := expect(t, name, trust, observe.Verified, good, good); !slices.Equal(got, want) {
			t.Errorf("%s: signers %v, want %v", name, got, want)
		}
		expect(t, name+", forged", trust, observe.Invalid, encode(by, content, signature.Forged))
		expect(t, name+", backdated", trust, observe.Invalid, encode(by, content, backdated))
		expect(t, name+" of other bytes", trust, observe.Invalid, encode(by, []byte("other"), intact))
		expect(t, name+" of other bytes, with no root", provenance.Trust{}, observe.Invalid, encode(by, []byte("other"), intact))
		expect(t, name+" without the CT proof", trustIn(t, sigstore.RootWithCTLog()), observe.Unavailable, good)
		expect(t, name+", forged, without the CT proof", trustIn(t, sigstore.RootWithCTLog()), observe.Invalid, encode(by, content, signature.Forged))
		expect(t, name+" from another Sigstore", trust, observe.Unavailable, encode(otherSigstore.As(author), content, intact))
		expect(t, name+" with no root", provenance.Trust{}, observe.Unavailable, good)
	}
}

func TestKeyedSignatures(t *testing.T) {
	trust := provenance.Trust{Keys: trustIn(t, sigstore.Root).Keys}
	for name, encode := range formats {
		if name == "PEP 740" {
			continue
		}
		good := encode(key, content, intact)
		if got := expect(t, name, trust, observe.Verified, good); !slices.Equal(got, []observe.Signer{{Key: key.Digest}}) {
			t.Errorf("%s: signers %v", name, got)
		}
		if provenance.Read([]workload.Attestation{good}).NeedsRoot() {
			t.Errorf("%s asks for a trust root", name)
		}
		// Only a bundle says which key it claims to be from.
		forged := observe.Unavailable
		if good.Format == workload.SigstoreBundle {
			forged = observe.Invalid
		}
		expect(t, name+", forged", trust, forged, encode(key, content, signature.Forged))
		expect(t, name+" of other bytes", trust, observe.Invalid, encode(key, []byte("other"), intact))
		expect(t, name+" by a stranger", trust, observe.Unavailable, encode(otherKey, content, intact))
	}
}

func TestSeveralSignatures(t *testing.T) {
	trust, good := trustIn(t, sigstore.Root), key.Sign(content)
	expect(t, "none", trust, observe.Absent)
	expect(t, "good and a stranger's", trust, observe.Verified, bundled(otherKey.Sign(content).JSON()), bundled(good.JSON()))
	expect(t, "good and bad", trust, observe.Invalid, bundled(good.JSON()), bundled(good.Forged().JSON()))
	expect(t, "too many", trust, observe.Unavailable, slices.Repeat([]workload.Attestation{bundled(good.JSON())}, 257)...)
	if got := expect(t, "two good", trust, observe.Verified, bundled(good.JSON()), bundled(sigstore.As(author).Sign(content).JSON())); len(got) != 2 {
		t.Errorf("signers %v, want both", got)
	}
}

func TestAnUnloggedCertificateProvesNothing(t *testing.T) {
	unlogged := sigstore.As(author).Sign(content)
	unlogged.VerificationMaterial.TlogEntries = nil
	expect(t, "unlogged", trustIn(t, sigstore.Root), observe.Unavailable, bundled(unlogged.JSON()))
	retired := sigstore.As(author).Attest("", subject)
	retired.VerificationMaterial.TlogEntries[0].KindVersion.Kind = "intoto"
	expect(t, "a retired kind of entry", trustIn(t, sigstore.Root), observe.Unavailable, bundled(retired.JSON()))
}

func TestRekor2EntriesAreDatedByATimestampAuthority(t *testing.T) {
	trust, tiled := trustIn(t, sigstore.Root), sigstore.AttestInRekor2(author, subject)
	expect(t, "good", trust, observe.Verified, bundled(tiled.JSON()))
	tiled.VerificationMaterial.TlogEntries[0].InclusionProof.RootHash[0] ^= 1
	tiled.VerificationMaterial.TlogEntries[0].InclusionProof.Hashes = [][]byte{make([]byte, 32)}
	expect(t, "a false proof", trust, observe.Invalid, bundled(tiled.JSON()))
	tiled = sigstore.AttestInRekor2(author, subject)
	tiled.VerificationMaterial.TimestampVerificationData = nil
	expect(t, "undated", trust, observe.Unavailable, bundled(tiled.JSON()))
}

func TestAWheelsAttestationMustNameIt(t *testing.T) {
	for name, want := range map[string]observe.ProvenanceStatus{
		"My.Tool-1.0-py3.py2-none-any.whl":   observe.Verified,
		"other-1.0-py2.py3-none-any.whl":     observe.Invalid,
		"my_tool-1.1-py2.py3-none-any.whl":   observe.Invalid,
		"my_tool-1.0-1-py2.py3-none-any.whl": observe.Invalid,
		"my_tool-1.0-py3-none-any.whl":       observe.Invalid,
		"":                                   observe.Invalid,
	} {
		expect(t, name, trustIn(t, sigstore.Root), want, indexed(provenancetest.PEP740(sigstore.As(author).Attest(name, subject))))
	}
}

func TestDocumentsThatAreOddOrBroken(t *testing.T) {
	trust, good := trustIn(t, sigstore.Root), key.Sign(content).JSON()
	expect(t, "BOM and CRLF", trust, observe.Verified, bundled(slices.Concat([]byte("\ufeff"), good, []byte("\r\n"))))
	expect(t, "a new field", trust, observe.Verified, bundled(slices.Concat([]byte(`{"new":1,`), good[1:])))
	expect(t, "cut short", trust, observe.Invalid, bundled(good[:len(good)/2]))
	expect(t, "a later bundle", trust, observe.Unavailable, bundled(bytes.Replace(good, []byte("+json;version=0.1"), []byte(".v0.9+json"), 1)))
	expect(t, "a later provenance object", trust, observe.Unavailable, indexed([]byte(`{"version":2,"attestation_bundles":7}`)))
	expect(t, "no attestations", trust, observe.Absent, indexed([]byte(`{"version":1,"attestation_bundles":[]}`)))
	expect(t, "an empty attestation", trust, observe.Invalid, indexed([]byte(`{"version":1,"attestation_bundles":[{"attestations":[{"version":1}]}]}`)))
	expect(t, "an unknown format", trust, observe.Unavailable, workload.Attestation{Format: "pgp", Subject: subject})
}

func TestKindsOfKey(t *testing.T) {
	payload := provenancetest.SimpleSigning(subject)
	sum := sha256.Sum256(payload)
	p384, _ := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	rsa2048, _ := rsa.GenerateKey(rand.Reader, 2048)
	_, edwards, _ := ed25519.GenerateKey(rand.Reader)
	for name, c := range map[string]struct {
		private crypto.Signer
		message []byte
		hash    crypto.Hash
	}{"P-384 with SHA-256": {p384, sum[:], crypto.SHA256}, "RSA": {rsa2048, sum[:], crypto.SHA256}, "Ed25519": {edwards, payload, 0}} {
		public, _ := x509.MarshalPKIXPublicKey(c.private.Public())
		keys, err := provenance.ParseKeys(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}))
		if err != nil {
			t.Fatal(err)
		}
		signed := key.Sign(payload)
		signed.GetMessageSignature().Signature, _ = c.private.Sign(rand.Reader, c.message, c.hash)
		expect(t, name, provenance.Trust{Keys: keys}, observe.Verified, layered(workload.CosignSignature, signed.SignatureLayer(payload)))
	}
}

func TestKeyFiles(t *testing.T) {
	if keys, err := provenance.ParseKeys([]byte("\ufeff" + strings.ReplaceAll(string(key.PEM), "\n", "\r\n"))); len(keys) != 1 {
		t.Errorf("a key saved on Windows: %v", err)
	}
	for _, text := range []string{"", "ssh-ed25519 AAAA", strings.ReplaceAll(string(key.PEM), "PUBLIC", "ENCRYPTED SIGSTORE PRIVATE")} {
		if _, err := provenance.ParseKeys([]byte(text)); err == nil {
			t.Errorf("%q passed for a key", text)
		}
	}
}

// Nothing made from signatures of other bytes may verify, or panic.
func FuzzJudge(f *testing.F) {
	trust := trustIn(f, sigstore.Root)
	for _, encode := range formats {
		a := encode(sigstore.As(author), []byte("other"), intact)
		f.Add(string(a.Format), a.Data, a.Annotations["dev.sigstore.cosign/certificate"], a.Annotations["dev.sigstore.cosign/bundle"])
	}
	f.Fuzz(func(t *testing.T, format string, data []byte, certificate, logged string) {
		a := workload.Attestation{Format: workload.AttestationFormat(format), Subject: subject, Data: data, Annotations: map[string]string{
			"dev.sigstore.cosign/certificate": certificate, "dev.sigstore.cosign/bundle": logged,
		}}
		if got := provenance.Read([]workload.Attestation{a}).Judge(trust); got.Status == observe.Verified {
			t.Errorf("verified: %+v", got)
		}
	})
}

func TestStatementMaySpellTheVersionAnotherWay(t *testing.T) {
	trust, by := trustIn(t, sigstore.Root), sigstore.As(author)
	for version, want := range map[string]observe.ProvenanceStatus{"1.00": observe.Verified, "v1.0.0": observe.Verified, "1.0.1": observe.Invalid, "x": observe.Invalid} {
		expect(t, version, trust, want, indexed(provenancetest.PEP740(by.Attest(strings.Replace(wheelName, "1.0", version, 1), subject))))
	}
}

func TestPayloadOfAnotherTypeIsNoImageSignature(t *testing.T) {
	payload := bytes.Replace(provenancetest.SimpleSigning(subject), []byte("image signature"), []byte("image recall"), 1)
	expect(t, "a recall", trustIn(t, sigstore.Root), observe.Unavailable, layered(workload.CosignSignature, key.Sign(payload).SignatureLayer(payload)))
}

func TestLongListsAreNotDecoded(t *testing.T) {
	list := "[" + strings.Repeat("{},", 40_000) + "{}]"
	for _, a := range []workload.Attestation{
		indexed([]byte(`{"version":1,"attestation_bundles":` + list + "}")),
		bundled([]byte(`{"verificationMaterial":{"tlogEntries":` + list + "}}")),
	} {
		if got := provenance.Read([]workload.Attestation{a}).Judge(provenance.Trust{}); got.Status != observe.Unavailable || !strings.Contains(got.Detail, "array elements") {
			t.Errorf("%s: %+v", a.Format, got)
		}
	}
}

func FuzzTrust(f *testing.F) {
	f.Add(key.PEM)
	f.Add(sigstore.Root)
	f.Fuzz(func(t *testing.T, text []byte) {
		_, _ = provenance.ParseRoot(text)
		if keys, err := provenance.ParseKeys(text); err == nil && len(keys) == 0 {
			t.Error("no key and no error")
		}
	})
}
