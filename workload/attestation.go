package workload

import "github.com/opencontainers/go-digest"

// AttestationFormat is how an attestation is encoded.
type AttestationFormat string

// The formats of an attestation.
const (
	// SigstoreBundle is a Sigstore bundle in JSON.
	SigstoreBundle AttestationFormat = "sigstore-bundle"
	// PEP740 is the provenance object of a file on a Python index.
	PEP740 AttestationFormat = "pep740"
	// CosignSignature is a layer under a .sig tag, with its annotations.
	CosignSignature AttestationFormat = "cosign-signature"
	// CosignAttestation is a layer under an .att tag, with its annotations.
	CosignAttestation AttestationFormat = "cosign-attestation"
)

// Attestation is a signed claim about a material, as its source served it.
// Nothing in it is verified.
type Attestation struct {
	Format AttestationFormat `json:"format"`
	// Subject is what it must be about: the material, or a Source that led to it.
	Subject digest.Digest `json:"subject"`
	// SubjectSHA512 is the same content's other hash, in hex, by which a statement may
	// name it. The verifier works it out from the stored bytes, whatever a binder says.
	SubjectSHA512 string `json:"subjectSha512,omitempty"`
	// Name is the file name that a PEP740 statement must give its subject.
	Name        string            `json:"name,omitempty"`
	Data        []byte            `json:"data"`
	Annotations map[string]string `json:"annotations,omitempty"`
}
