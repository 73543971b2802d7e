package provenance

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/capbroker/capbroker/observe"
)

func (c claim) verify(trust Trust) (observe.Signer, error) {
	switch {
	case c.certificate == nil:
		return c.verifyKeyed(trust.Keys)
	case trust.Root == nil:
		return observe.Signer{}, undecided("it is signed, but there is no trust root: %s", trust.NoRoot)
	}
	return c.verifyKeyless(trust.Root)
}

func (c claim) check(material root.TrustedMaterial, signer verify.PolicyOption, options ...verify.VerifierOption) (*verify.VerificationResult, error) {
	verifier, err := verify.NewVerifier(material, append(options, verify.WithoutStatementPredicate())...)
	if err != nil {
		return nil, err
	}
	sum, _ := hex.DecodeString(c.subject.Encoded()) // checkSubject has validated it
	artifact := verify.WithArtifactDigest("sha256", sum)
	if c.bySHA512 {
		sum, _ = hex.DecodeString(c.sha512)
		artifact = verify.WithArtifactDigest("sha512", sum)
	}
	if c.payload != nil {
		artifact = verify.WithArtifact(bytes.NewReader(c.payload))
	}
	return verifier.Verify(c.bundle, verify.NewPolicy(artifact, signer))
}

// verifyKeyed tries every key, since the hint is optional. It asks for no log
// entry: a key that the operator trusts has no lifetime to prove.
func (c claim) verifyKeyed(keys []Key) (observe.Signer, error) {
	for _, key := range keys {
		for _, verifier := range key.verifiers {
			material := root.NewTrustedPublicKeyMaterial(func(string) (root.TimeConstrainedVerifier, error) {
				return root.NewExpiringKey(verifier, time.Time{}, time.Time{}), nil
			})
			if _, err := c.check(material, verify.WithKey(), verify.WithNoObserverTimestamps()); err == nil {
				return observe.Signer{Key: key.digest}, nil
			}
		}
	}
	hint, _ := base64.StdEncoding.DecodeString(c.bundle.GetVerificationMaterial().GetPublicKey().GetHint())
	for _, key := range keys {
		if key.digest.Encoded() == hex.EncodeToString(hint) {
			return observe.Signer{}, fmt.Errorf("a signature names the trusted key %s, which did not make it", key.digest)
		}
	}
	return observe.Signer{}, undecided("it has a signature that no trusted key made")
}

// verifyKeyless asks for each kind of log that the root has. It takes any
// identity, as policy judges that.
func (c claim) verifyKeyless(trusted *Root) (observe.Signer, error) {
	material := trusted.material
	if !slices.ContainsFunc(material.FulcioCertificateAuthorities(), c.issuedBy) {
		return observe.Signer{}, undecided("its certificate is from %.100q, an authority outside the trust root", c.certificate.Issuer)
	}
	options, err := c.witnesses(material)
	if err != nil {
		return observe.Signer{}, err
	}
	check := func(more ...verify.VerifierOption) (*verify.VerificationResult, error) {
		return c.check(material, verify.WithoutIdentitiesUnsafe(), slices.Concat(options, more)...)
	}
	var transparency []verify.VerifierOption
	if len(material.CTLogs()) > 0 {
		transparency = append(transparency, verify.WithSignedCertificateTimestamps(1))
	}
	result, err := check(transparency...)
	if err != nil {
		// The authority signed the certificate as it is, so a proof that it lacks is no forgery.
		if _, err = check(); err == nil {
			err = undecided("its certificate is in no certificate transparency log of the trust root")
		}
		return observe.Signer{}, err
	}
	subject := result.Signature.Certificate
	return observe.Signer{
		Issuer: subject.Issuer, Identity: subject.SubjectAlternativeName, Repository: subject.SourceRepositoryURI, TrustRoot: trusted.digest,
	}, nil
}

// witnesses says what must show that the signature was published, and when it
// was made. It fails if the signature's witnesses are strangers to the root.
func (c claim) witnesses(material *root.TrustedRoot) ([]verify.VerifierOption, error) {
	options, logs := []verify.VerifierOption{verify.WithObserverTimestamps(1)}, material.RekorLogs()
	var logged, dated bool
	for _, entry := range c.bundle.GetVerificationMaterial().GetTlogEntries() {
		if logs[hex.EncodeToString(entry.GetLogId().GetKeyId())] != nil {
			logged, dated = true, dated || entry.GetInclusionPromise() != nil
		}
	}
	if len(logs) > 0 {
		if !logged {
			return nil, undecided("its signature has no readable entry in a transparency log of the trust root")
		}
		options = append(options, verify.WithTransparencyLog(1))
	}
	if !dated {
		if stamps, _, _ := verify.VerifySignedTimestamp(c.bundle, material); len(stamps) == 0 {
			return nil, undecided("its signature has no timestamp from an authority of the trust root")
		}
	}
	return options, nil
}

// issuedBy only tells another Sigstore's signature from a bad one of ours.
func (c claim) issuedBy(authority root.CertificateAuthority) bool {
	fulcio, ok := authority.(*root.FulcioCertificateAuthority)
	return ok && slices.ContainsFunc(append([]*x509.Certificate{fulcio.Root}, fulcio.Intermediates...), func(parent *x509.Certificate) bool {
		return c.certificate.CheckSignatureFrom(parent) == nil
	})
}
