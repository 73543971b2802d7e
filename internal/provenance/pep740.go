package provenance

import (
	"encoding/json"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protodsse "github.com/sigstore/protobuf-specs/gen/pb-go/dsse"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"

	"github.com/capbroker/capbroker/workload"
)

// pep740Attestation is a Sigstore bundle under other field names.
type pep740Attestation struct {
	Envelope struct{ Statement, Signature []byte }
	Material struct {
		Certificate []byte
		Entries     []json.RawMessage `json:"transparency_entries"`
	} `json:"verification_material"`
}

// listPEP740 does not read the publisher, which is only the index's word.
func listPEP740(text []byte) ([]json.RawMessage, error) {
	if err := checkSize(text); err != nil {
		return nil, err
	}
	var object struct {
		Version int
		Bundles []struct{ Attestations []json.RawMessage } `json:"attestation_bundles"`
	}
	err := json.Unmarshal(text, &object)
	if object.Version != 1 && json.Valid(text) {
		return nil, undecided("the index gave no provenance object of version 1")
	}
	if err != nil {
		return nil, malformed(err)
	}
	var all []json.RawMessage
	for _, listed := range object.Bundles {
		all = append(all, listed.Attestations...)
	}
	if len(all) > maxClaims {
		return nil, undecided("it has more than the limit of %d attestations", maxClaims)
	}
	return all, nil
}

// readPEP740 looks at the version first: an index may add later ones, of any shape, to an old file.
func readPEP740(text []byte, of workload.Attestation) (claim, error) {
	var head struct{ Version int }
	if err := json.Unmarshal(text, &head); err != nil {
		return claim{}, malformed(err)
	}
	if head.Version != 1 {
		return claim{}, undecided("an attestation has version %d, and only 1 is read", head.Version)
	}
	var p pep740Attestation
	if err := json.Unmarshal(text, &p); err != nil {
		return claim{}, malformed(err)
	}
	material := &protobundle.VerificationMaterial{Content: &protobundle.VerificationMaterial_Certificate{
		Certificate: &protocommon.X509Certificate{RawBytes: p.Material.Certificate},
	}}
	for _, text := range p.Material.Entries {
		entry := new(protorekor.TransparencyLogEntry)
		if err := decodeProto(text, entry); err != nil {
			return claim{}, err
		}
		material.TlogEntries = append(material.TlogEntries, entry)
	}
	c, err := newClaim(&protobundle.Bundle{
		MediaType:            "application/vnd.dev.sigstore.bundle.v0.3+json",
		VerificationMaterial: material,
		Content: &protobundle.Bundle_DsseEnvelope{DsseEnvelope: &protodsse.Envelope{
			PayloadType: bundle.IntotoMediaType,
			Payload:     p.Envelope.Statement,
			Signatures:  []*protodsse.Signature{{Sig: p.Envelope.Signature}},
		}},
	}, of.Subject)
	c.wheel = of.Name
	return c, err
}
