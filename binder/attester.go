package binder

import (
	"context"

	"github.com/capbroker/capbroker/workload"
)

// Attester is a binder that can fetch the signatures of its materials. It never
// verifies them. The materials of any other binder count as unsigned.
type Attester interface {
	// AttestationSource changes whenever Attestations would look somewhere
	// else: it covers such things as the index, or a local bundle's path and
	// times. It runs before every call, so it must be quick and use no network.
	AttestationSource(req Request) (string, error)

	// Attestations uses the credentials that Bind would, and returns when ctx
	// ends. No attestations and no error mean that the source has none. An error
	// means that the look-up failed; it is a fault.Offline if req forbids it.
	Attestations(ctx context.Context, req Request, subject Subject) ([]workload.Attestation, error)
}

// Subject is a material that may be signed.
type Subject struct {
	workload.Material
	// Sources are the documents of the same package that led to it. A signature
	// of one of them covers the material.
	Sources []workload.Material
}
