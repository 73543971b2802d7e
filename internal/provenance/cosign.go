package provenance

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protodsse "github.com/sigstore/protobuf-specs/gen/pb-go/dsse"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"

	"github.com/capbroker/capbroker/workload"
)

// The annotations of a layer under a cosign 2 tag.
const (
	signatureAnnotation   = "dev.cosignproject.cosign/signature"
	certificateAnnotation = "dev.sigstore.cosign/certificate"
	logAnnotation         = "dev.sigstore.cosign/bundle"
	timestampAnnotation   = "dev.sigstore.cosign/rfc3161timestamp"
)

const imageSignatureType = "cosign container image signature"

// readCosign builds a bundle of version 0.1, in which a log's promise needs no proof.
func readCosign(a workload.Attestation) (claim, error) {
	material, err := cosignMaterial(a.Annotations)
	if err != nil {
		return claim{}, err
	}
	rebuilt := &protobundle.Bundle{MediaType: "application/vnd.dev.sigstore.bundle+json;version=0.1", VerificationMaterial: material}
	if a.Format == workload.CosignAttestation {
		envelope := new(protodsse.Envelope)
		if err := decodeProto(a.Data, envelope); err != nil {
			return claim{}, err
		}
		rebuilt.Content = &protobundle.Bundle_DsseEnvelope{DsseEnvelope: envelope}
		return newClaim(rebuilt, a.Subject)
	}
	signed, err := base64.StdEncoding.DecodeString(a.Annotations[signatureAnnotation])
	if err != nil {
		return claim{}, malformed(err)
	}
	sum := sha256.Sum256(a.Data)
	rebuilt.Content = &protobundle.Bundle_MessageSignature{MessageSignature: &protocommon.MessageSignature{
		MessageDigest: &protocommon.HashOutput{Algorithm: protocommon.HashAlgorithm_SHA2_256, Digest: sum[:]},
		Signature:     signed,
	}}
	c, err := newClaim(rebuilt, a.Subject)
	c.payload = a.Data
	return c, err
}

func cosignMaterial(annotations map[string]string) (*protobundle.VerificationMaterial, error) {
	material := new(protobundle.VerificationMaterial)
	if annotations[certificateAnnotation] == "" {
		material.Content = &protobundle.VerificationMaterial_PublicKey{PublicKey: &protocommon.PublicKeyIdentifier{}}
		return material, nil
	}
	block, _ := pem.Decode([]byte(annotations[certificateAnnotation]))
	if block == nil {
		return nil, malformed(errors.New("its certificate is not PEM"))
	}
	material.Content = &protobundle.VerificationMaterial_Certificate{Certificate: &protocommon.X509Certificate{RawBytes: block.Bytes}}
	if text := annotations[timestampAnnotation]; text != "" {
		var stamp struct{ SignedRFC3161Timestamp []byte }
		if err := json.Unmarshal([]byte(text), &stamp); err != nil {
			return nil, malformed(err)
		}
		material.TimestampVerificationData = &protobundle.TimestampVerificationData{
			Rfc3161Timestamps: []*protocommon.RFC3161SignedTimestamp{{SignedTimestamp: stamp.SignedRFC3161Timestamp}},
		}
	}
	if text := annotations[logAnnotation]; text != "" {
		entry, err := cosignLogEntry([]byte(text))
		if err != nil {
			return nil, err
		}
		material.TlogEntries = append(material.TlogEntries, entry)
	}
	return material, nil
}

func cosignLogEntry(text []byte) (*protorekor.TransparencyLogEntry, error) {
	var logged struct {
		SignedEntryTimestamp []byte
		Payload              struct {
			Body                     []byte
			IntegratedTime, LogIndex int64
			LogID                    string
		}
	}
	if err := json.Unmarshal(text, &logged); err != nil {
		return nil, malformed(err)
	}
	var body struct{ Kind, APIVersion string }
	logID, err := hex.DecodeString(logged.Payload.LogID)
	if err := errors.Join(err, json.Unmarshal(logged.Payload.Body, &body)); err != nil {
		return nil, malformed(err)
	}
	return &protorekor.TransparencyLogEntry{
		LogIndex:          logged.Payload.LogIndex,
		LogId:             &protocommon.LogId{KeyId: logID},
		KindVersion:       &protorekor.KindVersion{Kind: body.Kind, Version: body.APIVersion},
		IntegratedTime:    logged.Payload.IntegratedTime,
		InclusionPromise:  &protorekor.InclusionPromise{SignedEntryTimestamp: logged.SignedEntryTimestamp},
		CanonicalizedBody: logged.Payload.Body,
	}, nil
}
