package pypi

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/simple"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

// AttestationSource covers the indexes, and whether the artifact is from one.
func (b *Binder) AttestationSource(req binder.Request) (string, error) {
	loc, err := parseLocator(req.Locator)
	if err != nil {
		return "", err
	}
	settings, err := b.settings()
	if loc.path != "" {
		return indexesKey(settings) + " and a file", err
	}
	return indexesKey(settings), err
}

// Attestations fetches a wheel's PEP 740 provenance. A local wheel has none:
// its name may be private, so no index is asked about it.
func (b *Binder) Attestations(ctx context.Context, req binder.Request, subject binder.Subject) ([]workload.Attestation, error) {
	loc, err := parseLocator(req.Locator)
	if err != nil || loc.path != "" && subject.Role == workload.Artifact {
		return nil, err
	}
	if req.Offline {
		return nil, fault.New(fault.Offline, "the network is forbidden")
	}
	named, err := parsePURL(subject.PURL)
	if err != nil {
		return nil, err
	}
	settings, err := b.settings()
	if err != nil {
		return nil, err
	}
	client, err := b.connect(settings)
	if err != nil {
		return nil, err
	}
	file, seen := b.sightings.take(indexesKey(settings), named.filename)
	if !seen {
		files, err := client.Files(ctx, named.Name)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return nil, err
		}
		if i := slices.IndexFunc(files, func(f simple.File) bool { return f.Filename == named.filename }); i >= 0 {
			file = files[i]
		}
	}
	if file.Digest != "" && file.Digest != subject.Digest { // the index has other bytes under this name
		return nil, nil
	}
	object, err := client.Provenance(ctx, file)
	if object == nil || err != nil {
		return nil, err
	}
	return []workload.Attestation{{Format: workload.PEP740, Subject: subject.Digest, Name: named.filename, Data: object}}, nil
}

// sightings carries a wheel's entry on its page from Bind to Attestations, which
// then need not ask for the page again. It is not stored, as links can hold tokens.
type sightings struct {
	mu    sync.Mutex
	files map[[2]string]sighting
}

type sighting struct {
	file simple.File
	at   time.Time
}

func (s *sightings) add(indexes string, file simple.File) {
	const maxKept = 4096
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files == nil || len(s.files) >= maxKept {
		s.files = map[[2]string]sighting{}
	}
	s.files[[2]string{indexes, file.Filename}] = sighting{file, time.Now()}
}

// take gives an entry once, so that a second look-up sees the index as it is then.
func (s *sightings) take(indexes, filename string) (simple.File, bool) {
	const lifetime = 10 * time.Minute
	s.mu.Lock()
	defer s.mu.Unlock()
	key := [2]string{indexes, filename}
	seen := s.files[key]
	delete(s.files, key)
	if time.Since(seen.at) > lifetime {
		return simple.File{}, false
	}
	return seen.file, true
}
