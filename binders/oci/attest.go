package oci

import (
	"context"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

// AttestationSource is the mirror, since a material names its own repository.
func (b *Binder) AttestationSource(binder.Request) (string, error) { return b.mirror, nil }

// Attestations fetches cosign's signatures of an image's manifest and index. An
// image from a file has none.
func (b *Binder) Attestations(ctx context.Context, req binder.Request, subject binder.Subject) ([]workload.Attestation, error) {
	loc, err := parseLocator(req.Locator)
	switch {
	case err != nil || loc.isLocal():
		return nil, err
	case req.Offline:
		return nil, fault.New(fault.Offline, "the network is forbidden")
	}
	return b.registries.Repository(loc.ref).Attestations(ctx, append([]workload.Material{subject.Material}, subject.Sources...))
}
