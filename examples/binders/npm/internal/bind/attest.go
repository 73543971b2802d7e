package bind

import (
	"context"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/registry"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

// AttestationSource names the registries that are asked.
func (b *Binder) AttestationSource(binder.Request) (string, error) {
	config, err := registry.LoadConfig(b.Getenv)
	if err != nil {
		return "", err
	}
	return config.String(), nil
}

// Attestations fetches the provenance of a package's tarball, for the broker to verify.
func (b *Binder) Attestations(ctx context.Context, req binder.Request, subject binder.Subject) ([]workload.Attestation, error) {
	release, _ := parsePURL(subject.PURL)
	listed, known := b.attested.Load(subject.Digest)
	if release == nil || known && !listed.(bool) {
		return nil, nil
	}
	config, err := registry.LoadConfig(b.Getenv)
	if err != nil {
		return nil, err
	}
	bundles, err := registry.New(config, req.Offline).Bundles(ctx, release.Name, release.Version)
	// If some were listed, a mirror that lacks them must not make the package look unsigned.
	if !known && fault.Is(err, fault.NotFound) {
		return nil, nil
	}
	var attestations []workload.Attestation
	for _, bundle := range bundles {
		attestations = append(attestations, workload.Attestation{
			Format: workload.SigstoreBundle, Subject: tarballsIn(subject.Sources)[release.String()], Data: bundle,
		})
	}
	return attestations, err
}
