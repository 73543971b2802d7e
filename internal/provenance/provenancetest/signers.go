package provenancetest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/sigstore/sigstore-go/pkg/tlog"

	"github.com/capbroker/capbroker/internal/errtest"
)

// Issuer is the OIDC issuer of every certificate.
const Issuer = "https://issuer.example"

// Signer is a Key, or an identity in a Sigstore.
type Signer interface {
	// Sign signs bytes themselves.
	Sign(content []byte) Signature
	// Attest signs an in-toto statement about one subject.
	Attest(name string, subject digest.Digest) Signature
}

// Sigstore is a certificate authority, a transparency log and a timestamp authority.
type Sigstore struct {
	virtual *ca.VirtualSigstore
	// Root is its trusted_root.json. Like its certificates, it has no CT log.
	Root []byte
}

// NewSigstore makes an instance with keys of its own.
func NewSigstore() *Sigstore {
	s := &Sigstore{virtual: must(ca.NewVirtualSigstore())}
	s.Root = s.root(nil)
	return s
}

// RootWithCTLog is a root under which the certificates lack a required proof.
func (s *Sigstore) RootWithCTLog() []byte { return s.root(s.virtual.CTLogs()) }

func (s *Sigstore) root(ctLogs map[string]*root.TransparencyLog) []byte {
	logs := s.virtual.RekorLogs()
	for id, log := range logs {
		log.ID = must(hex.DecodeString(id))
	}
	return must(must(root.NewTrustedRoot(root.TrustedRootMediaType01,
		s.virtual.FulcioCertificateAuthorities(), ctLogs, s.virtual.TimestampingAuthorities(), logs)).MarshalJSON())
}

// As signs with certificates for an identity.
func (s *Sigstore) As(identity string) Signer { return keyless{s.virtual, identity} }

type keyless struct {
	virtual  *ca.VirtualSigstore
	identity string
}

func (k keyless) Sign(content []byte) Signature {
	entity := must(k.virtual.Sign(k.identity, Issuer, content))
	return ofMessage(k.material(entity, "hashedrekord"), content, must(entity.SignatureContent()).Signature())
}

func (k keyless) Attest(name string, subject digest.Digest) Signature {
	text := statement(name, subject)
	entity := must(k.virtual.AttestAtTime(k.identity, Issuer, text, time.Now().Add(time.Minute), true))
	return ofStatement(k.material(entity, "dsse"), text, must(entity.SignatureContent()).Signature())
}

// material fills in what the virtual log leaves out of an entry's wire form.
func (k keyless) material(entity *ca.TestEntity, kind string) *protobundle.VerificationMaterial {
	entry := must(entity.TlogEntries())[0].TransparencyLogEntry()
	entry.KindVersion = &protorekor.KindVersion{Kind: kind, Version: "0.0.1"}
	entry.InclusionPromise = &protorekor.InclusionPromise{SignedEntryTimestamp: must(k.virtual.RekorSignPayload(tlog.RekorPayload{
		Body: entry.GetCanonicalizedBody(), IntegratedTime: entry.GetIntegratedTime(),
		LogIndex: entry.GetLogIndex(), LogID: must(k.virtual.RekorLogID()),
	}))}
	return materialOf(entity, entry)
}

// AttestInRekor2 attests with a tiled log, which leaves the time to a timestamp authority.
func (s *Sigstore) AttestInRekor2(identity string, subject digest.Digest) Signature {
	text := statement("", subject)
	entity := must(s.virtual.AttestHashedRekordV2(identity, Issuer, text))
	material := materialOf(entity, must(entity.TlogEntries())[0].TransparencyLogEntry())
	material.TimestampVerificationData = &protobundle.TimestampVerificationData{
		Rfc3161Timestamps: []*protocommon.RFC3161SignedTimestamp{{SignedTimestamp: must(entity.Timestamps())[0]}},
	}
	return ofStatement(material, text, must(entity.SignatureContent()).Signature())
}

func materialOf(entity *ca.TestEntity, entry *protorekor.TransparencyLogEntry) *protobundle.VerificationMaterial {
	certificate := &protocommon.X509Certificate{RawBytes: must(entity.VerificationContent()).Certificate().Raw}
	return &protobundle.VerificationMaterial{
		Content:     &protobundle.VerificationMaterial_Certificate{Certificate: certificate},
		TlogEntries: []*protorekor.TransparencyLogEntry{entry},
	}
}

// Key signs as cosign does with a key and no log.
type Key struct {
	private *ecdsa.PrivateKey
	// PEM is the public key, and Digest that of its PKIX form.
	PEM    []byte
	Digest digest.Digest
}

// NewKey makes a P-256 key.
func NewKey() *Key {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	public := must(x509.MarshalPKIXPublicKey(private.Public()))
	return &Key{private, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}), digest.FromBytes(public)}
}

// Sign implements Signer.
func (k *Key) Sign(content []byte) Signature {
	return ofMessage(k.material(), content, k.sign(content))
}

// Attest implements Signer.
func (k *Key) Attest(name string, subject digest.Digest) Signature {
	text := statement(name, subject)
	return ofStatement(k.material(), text, k.sign(dsse.PAE(bundle.IntotoMediaType, text)))
}

func (k *Key) sign(content []byte) []byte {
	sum := sha256.Sum256(content)
	return must(k.private.Sign(rand.Reader, sum[:], crypto.SHA256))
}

func (k *Key) material() *protobundle.VerificationMaterial {
	hint := base64.StdEncoding.EncodeToString(must(hex.DecodeString(k.Digest.Encoded())))
	return &protobundle.VerificationMaterial{
		Content: &protobundle.VerificationMaterial_PublicKey{PublicKey: &protocommon.PublicKeyIdentifier{Hint: hint}},
	}
}

// File saves a root or a key until the test ends, and gives its path.
func File(t testing.TB, content []byte) string {
	path := filepath.Join(t.TempDir(), "trusted")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func must[T any](value T, err error) T { return errtest.Must(value, err) }
