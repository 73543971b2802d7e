package folder

import (
	"context"
	"path"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/workload"
)

// AttestationSource is that of the wheels. An image is a runtime, which its own binder answers for.
func (b *Binder) AttestationSource(req binder.Request) (string, error) {
	req.Locator = anyWheel
	return b.options.Python.AttestationSource(req)
}

// Attestations fetches those of the wheels that a folder needs. The folder has none.
func (b *Binder) Attestations(ctx context.Context, req binder.Request, subject binder.Subject) ([]workload.Attestation, error) {
	if subject.Role == workload.Artifact || !strings.HasPrefix(subject.PURL, "pkg:pypi/") {
		return nil, nil
	}
	a, err := b.readManifest(req)
	if err != nil {
		return nil, err
	}
	// The name of a local wheel may be private, so no index is asked about it.
	if project, _, _ := strings.Cut(path.Base(a.executor), "-"); strings.Contains(a.executor, ".whl") && strings.Contains(subject.PURL, "file_name="+project+"-") {
		return nil, nil
	}
	req.Locator = anyWheel
	return b.options.Python.Attestations(ctx, req, subject)
}
