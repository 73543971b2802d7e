package provenancetest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"

	"github.com/opencontainers/go-digest"
	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protodsse "github.com/sigstore/protobuf-specs/gen/pb-go/dsse"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/capbroker/capbroker/internal/imagetest"
)

// BundleType is the media type of a current Sigstore bundle.
const BundleType = "application/vnd.dev.sigstore.bundle.v0.3+json"

type object = map[string]any

// Signature is a bundle, which a test may damage before it encodes it.
type Signature struct{ *protobundle.Bundle }

func statement(name string, subject digest.Digest) []byte {
	return must(json.MarshalIndent(object{ // indented, so that encoding it again would break the signature
		"_type": "https://in-toto.io/Statement/v1", "predicateType": "https://example.com/published", "predicate": nil,
		"subject": []object{{"name": name, "digest": object{subject.Algorithm().String(): subject.Encoded()}}},
	}, "", "   "))
}

func ofStatement(material *protobundle.VerificationMaterial, text, signature []byte) Signature {
	return Signature{&protobundle.Bundle{MediaType: BundleType, VerificationMaterial: material, Content: &protobundle.Bundle_DsseEnvelope{
		DsseEnvelope: &protodsse.Envelope{Payload: text, PayloadType: bundle.IntotoMediaType, Signatures: []*protodsse.Signature{{Sig: signature}}},
	}}}
}

// ofMessage makes the first version of a bundle, as the virtual log gives no proof for one.
func ofMessage(material *protobundle.VerificationMaterial, content, signature []byte) Signature {
	sum := sha256.Sum256(content)
	return Signature{&protobundle.Bundle{
		MediaType: must(bundle.MediaTypeString("0.1")), VerificationMaterial: material,
		Content: &protobundle.Bundle_MessageSignature{MessageSignature: &protocommon.MessageSignature{
			MessageDigest: &protocommon.HashOutput{Algorithm: protocommon.HashAlgorithm_SHA2_256, Digest: sum[:]}, Signature: signature,
		}},
	}}
}

func (s Signature) bytes() []byte {
	if envelope := s.GetDsseEnvelope(); envelope != nil {
		return envelope.GetSignatures()[0].GetSig()
	}
	return s.GetMessageSignature().GetSignature()
}

// Forged is a copy with one bit of the signature changed.
func (s Signature) Forged() Signature {
	forged := Signature{proto.CloneOf(s.Bundle)}
	forged.bytes()[len(s.bytes())-1] ^= 1
	return forged
}

// JSON is the content of a .sigstore.json file.
func (s Signature) JSON() []byte { return must(protojson.Marshal(s.Bundle)) }

// PEP740 is a provenance object of keyless attestations. Its publisher is false.
func PEP740(signatures ...Signature) []byte {
	var attestations []object
	for _, s := range signatures {
		material := s.GetVerificationMaterial()
		attestations = append(attestations, object{
			"version":  1,
			"envelope": object{"statement": s.GetDsseEnvelope().GetPayload(), "signature": s.bytes()},
			"verification_material": object{
				"certificate":          material.GetCertificate().GetRawBytes(),
				"transparency_entries": []json.RawMessage{must(protojson.Marshal(material.GetTlogEntries()[0]))},
			},
		})
	}
	publisher := object{"kind": "GitHub", "repository": "someone/else", "workflow": "release.yml"}
	return must(json.Marshal(object{"version": 1, "attestation_bundles": []object{{"publisher": publisher, "attestations": attestations}}}))
}

// SimpleSigning is what cosign 2 signs in a manifest's place.
func SimpleSigning(subject digest.Digest) []byte {
	return must(json.Marshal(object{"critical": object{
		"type": "cosign container image signature", "image": object{"docker-manifest-digest": subject},
	}}))
}

// SignatureLayer is a layer for a .sig tag, from a signature of payload.
func (s Signature) SignatureLayer(payload []byte) imagetest.Blob {
	layer := s.annotated(imagetest.NewBlob("application/vnd.dev.cosign.simplesigning.v1+json", payload))
	layer.Annotations["dev.cosignproject.cosign/signature"] = base64.StdEncoding.EncodeToString(s.bytes())
	return layer
}

// AttestationLayer is a layer for an .att tag.
func (s Signature) AttestationLayer() imagetest.Blob {
	return s.annotated(imagetest.NewBlob("application/vnd.dsse.envelope.v1+json", must(protojson.Marshal(s.GetDsseEnvelope()))))
}

func (s Signature) annotated(layer imagetest.Blob) imagetest.Blob {
	layer.Annotations = map[string]string{}
	material := s.GetVerificationMaterial()
	if certificate := material.GetCertificate(); certificate != nil {
		entry := material.GetTlogEntries()[0]
		layer.Annotations["dev.sigstore.cosign/certificate"] = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.GetRawBytes()}))
		layer.Annotations["dev.sigstore.cosign/bundle"] = string(must(json.Marshal(object{
			"SignedEntryTimestamp": entry.GetInclusionPromise().GetSignedEntryTimestamp(),
			"Payload": object{
				"body": entry.GetCanonicalizedBody(), "integratedTime": entry.GetIntegratedTime(),
				"logIndex": entry.GetLogIndex(), "logID": hex.EncodeToString(entry.GetLogId().GetKeyId()),
			},
		})))
	}
	return layer
}
