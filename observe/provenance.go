package observe

import "github.com/opencontainers/go-digest"

// ProvenanceStatus is what came of looking for a material's signatures.
type ProvenanceStatus string

// The results of a look for signatures.
const (
	Verified ProvenanceStatus = "verified"
	// Absent means that the source was asked, and has no signature.
	Absent ProvenanceStatus = "absent"
	// Unavailable means that the look-up failed, or that the trust root or key
	// which a signature needs could not be had.
	Unavailable ProvenanceStatus = "unavailable"
	// Invalid means that a signature is there and is bad. It refuses the run.
	Invalid ProvenanceStatus = "invalid"
)

// Provenance is what was verified about one material.
type Provenance struct {
	PURL    string           `json:"purl"`
	Digest  digest.Digest    `json:"digest"`
	Status  ProvenanceStatus `json:"status"`
	Signers []Signer         `json:"signers,omitempty"`
	// Detail says why the status is Unavailable or Invalid.
	Detail string `json:"detail,omitempty"`
}

// Signer is whose signature verified: a certificate's subject, or a key.
type Signer struct {
	Issuer   string `json:"issuer,omitempty"`
	Identity string `json:"identity,omitempty"`
	// Repository is the source that a build job ran for. Jobs of many repositories
	// share the Identity of a reusable workflow.
	Repository string `json:"repository,omitempty"`
	// TrustRoot is the digest of the root that vouched for the certificate.
	TrustRoot digest.Digest `json:"trustRoot,omitempty"`
	// Key is the digest of a trusted public key's PKIX form.
	Key digest.Digest `json:"key,omitempty"`
}
