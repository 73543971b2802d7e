package provenance

import (
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"
	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"golang.org/x/mod/semver"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/pep440"
	"github.com/capbroker/capbroker/internal/wheel"
	"github.com/capbroker/capbroker/workload"
)

// claim is one signature. Every format is rebuilt into a Sigstore bundle.
type claim struct {
	bundle *bundle.Bundle
	// certificate is nil for a signature by a key.
	certificate *x509.Certificate
	subject     digest.Digest
	// sha512 is the subject's, in hex, if its bytes are stored. bySHA512 says that the statement names it so.
	sha512   string
	bySHA512 bool
	// wheel is the name that the statement must give the subject, if any.
	wheel string
	// payload is what was signed in the subject's place, if anything.
	payload []byte
}

func readBundle(a workload.Attestation) (claim, error) {
	text, decoded := withoutBOM(a.Data), new(protobundle.Bundle)
	// The type comes first, as a later bundle that has another shape is not a bad one.
	var head struct{ MediaType string }
	if _ = json.Unmarshal(text, &head); head.MediaType != "" && !isReadable(head.MediaType) {
		return claim{}, unknownBundle(head.MediaType)
	}
	if err := decodeProto(text, decoded); err != nil {
		return claim{}, err
	}
	c, err := newClaim(decoded, a.Subject)
	c.sha512 = a.SubjectSHA512
	return c, err
}

func isReadable(mediaType string) bool {
	version, err := (&bundle.Bundle{Bundle: &protobundle.Bundle{MediaType: mediaType}}).Version()
	return err == nil && slices.Contains([]string{"v0.1", "v0.2", "v0.3"}, semver.MajorMinor(version))
}

func unknownBundle(mediaType string) error {
	return undecided("a bundle has the media type %.80q, and only Sigstore's 0.1 to 0.3 are read", mediaType)
}

func decodeProto(text []byte, into proto.Message) error {
	if err := checkSize(text); err != nil {
		return err
	}
	return malformed(protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(text, into))
}

func checkSize(text []byte) error {
	if err := fetch.CheckJSON(text, fetch.MaxElements); err != nil {
		return undecided("a signature cannot be read: %w", err)
	}
	return nil
}

func malformed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("a signature is malformed: %w", err)
}

func newClaim(decoded *protobundle.Bundle, subject digest.Digest) (claim, error) {
	if material := decoded.GetVerificationMaterial(); material != nil {
		material.TlogEntries = slices.DeleteFunc(material.TlogEntries, isUnreadable)
	}
	checked, err := bundle.NewBundle(decoded)
	if errors.Is(err, bundle.ErrUnsupportedMediaType) {
		return claim{}, unknownBundle(decoded.GetMediaType())
	}
	if err != nil {
		return claim{}, malformed(err)
	}
	content, err := checked.VerificationContent()
	if err != nil {
		return claim{}, malformed(err)
	}
	return claim{bundle: checked, certificate: content.Certificate(), subject: subject}, nil
}

// isUnreadable is true of the kinds of log entry, older or newer, that
// sigstore-go cannot check. They prove nothing, but make no signature bad.
func isUnreadable(entry *protorekor.TransparencyLogEntry) bool {
	kind := entry.GetKindVersion().GetKind() + " " + entry.GetKindVersion().GetVersion()
	return !slices.Contains([]string{"hashedrekord 0.0.1", "hashedrekord 0.0.2", "dsse 0.0.1", "intoto 0.0.2"}, kind)
}

// checkSubject needs no trust: a signature of something else is bad, whoever made it.
func (c *claim) checkSubject() error {
	switch message := c.bundle.GetMessageSignature(); {
	case c.subject.Validate() != nil || c.subject.Algorithm() != digest.SHA256:
		return undecided("%.80q is not a SHA-256 digest", c.subject)
	case message == nil:
		return c.checkStatement()
	case c.payload != nil:
		var payload struct {
			Critical struct {
				Type  string
				Image struct {
					Digest string `json:"docker-manifest-digest"`
				}
			}
		}
		if err := json.Unmarshal(c.payload, &payload); err != nil {
			return malformed(err)
		}
		if kind := payload.Critical.Type; kind != imageSignatureType {
			return undecided("a signed payload is of the type %.80q, not an image's signature", kind)
		}
		return c.checkDigest(payload.Critical.Image.Digest)
	case message.GetMessageDigest().GetAlgorithm() != protocommon.HashAlgorithm_SHA2_256:
		return undecided("a signature is not over a SHA-256 digest")
	default:
		return c.checkDigest("sha256:" + hex.EncodeToString(message.GetMessageDigest().GetDigest()))
	}
}

func (c claim) checkDigest(signed string) error {
	if signed != c.subject.String() {
		return fmt.Errorf("a signature is for %.80q, not for %s", signed, c.subject)
	}
	return nil
}

func (c *claim) checkStatement() error {
	envelope := c.bundle.GetDsseEnvelope()
	if envelope.GetPayloadType() != bundle.IntotoMediaType {
		return undecided("an attestation holds %.80q, not an in-toto statement", envelope.GetPayloadType())
	}
	if len(envelope.GetSignatures()) > 1 {
		return undecided("an attestation has several signatures in one envelope")
	}
	type subject struct {
		Name   string
		Digest struct{ SHA256, SHA512 string }
	}
	var statement struct{ Subject []subject }
	if err := json.Unmarshal(envelope.GetPayload(), &statement); err != nil {
		return malformed(err)
	}
	subjects := statement.Subject
	if len(subjects) == 0 || c.wheel != "" && len(subjects) > 1 {
		return malformed(fmt.Errorf("its statement has %d subjects", len(subjects)))
	}
	if c.wheel != "" && !sameWheel(subjects[0].Name, c.wheel) {
		return fmt.Errorf("an attestation is for %.200q, not for %s", subjects[0].Name, c.wheel)
	}
	match := slices.IndexFunc(subjects, func(s subject) bool { return s.Digest.SHA256 == c.subject.Encoded() })
	switch first := subjects[0].Digest; {
	case match >= 0 || first.SHA256 != "" || first.SHA512 == "":
		return c.checkDigest("sha256:" + subjects[max(match, 0)].Digest.SHA256)
	case c.sha512 == "":
		return undecided("an attestation names its subject by SHA-512, and the subject is not stored")
	case !slices.ContainsFunc(subjects, func(s subject) bool { return s.Digest.SHA512 == c.sha512 }):
		return fmt.Errorf("a signature is for the SHA-512 %.128q, which is not that of %s", first.SHA512, c.subject)
	}
	c.bySHA512 = true
	return nil
}

// sameWheel allows for the spellings that one file name has.
func sameWheel(a, b string) bool {
	first, err := wheel.ParseFilename(a)
	second, _ := wheel.ParseFilename(b)
	tags := func(file wheel.Identity) []string { return slices.Sorted(slices.Values(file.Tags())) }
	return err == nil && first.Name == second.Name && sameVersion(first.Version, second.Version) &&
		first.Build == second.Build && slices.Equal(tags(first), tags(second))
}

func sameVersion(a, b string) bool {
	first, badFirst := pep440.Parse(a)
	second, badSecond := pep440.Parse(b)
	return a == b || badFirst == nil && badSecond == nil && first.Compare(second) == 0
}
