package vouch

import (
	"net/url"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/workload"
)

// memoVersion changes with the rules of verification, to retire older verdicts.
const memoVersion = "1"

// origin is where some materials' attestations are looked up.
type origin struct {
	// attester is nil if their binder fetches none.
	attester binder.Attester
	req      binder.Request
	source   string
}

type subject struct {
	binder.Subject
	*origin
}

func newOrigin(b binder.MetabolicBinder, req binder.Request) (*origin, error) {
	attester, ok := b.(binder.Attester)
	if !ok {
		return &origin{}, nil
	}
	source, err := attester.AttestationSource(req)
	return &origin{attester, req, b.Info().ID + " " + source}, err
}

func (v *Verifier) subjects(b binder.MetabolicBinder, req binder.Request, binding *binder.Binding) ([]subject, error) {
	own, err := newOrigin(b, req)
	if err != nil {
		return nil, err
	}
	sources := sourcesByPackage(binding.Materials)
	subjects := make([]subject, 0, len(binding.Materials))
	for _, m := range binding.Materials {
		s := subject{binder.Subject{Material: m}, own}
		switch m.Role {
		case workload.Artifact, workload.Dependency:
		case workload.Runtime:
			puller := v.binderOf(m.PURL)
			if puller == nil { // it was captured from this machine
				continue
			}
			if s.origin, err = newOrigin(puller, binder.Request{Locator: m.PURL, Offline: req.Offline}); err != nil {
				return nil, err
			}
		default:
			continue
		}
		s.Sources = sources[packageName(m.PURL)]
		subjects = append(subjects, s)
	}
	return subjects, nil
}

func (v *Verifier) binderOf(purl string) binder.MetabolicBinder {
	kind, _, _ := strings.Cut(strings.TrimPrefix(purl, "pkg:"), "/")
	for _, b := range v.options.Binders {
		if slices.Contains(b.Info().PURLTypes, kind) {
			return b
		}
	}
	return nil
}

func sourcesByPackage(all []workload.Material) map[string][]workload.Material {
	sources := map[string][]workload.Material{}
	for _, m := range all {
		if m.Role == workload.Source {
			sources[packageName(m.PURL)] = append(sources[packageName(m.PURL)], m)
		}
	}
	return sources
}

// packageName is what stays the same across a package's versions. It runs for
// every wheel of every call, so it does not parse the whole package URL.
func packageName(purl string) string {
	name, query, _ := strings.Cut(purl, "?")
	name, _, _ = strings.Cut(name, "@")
	if !strings.Contains(query, "_url=") {
		return name
	}
	qualifiers, _ := url.ParseQuery(query)
	if repository := qualifiers.Get("repository_url"); repository != "" {
		return name + " in " + repository
	}
	// The folders of a download's address often hold its version.
	if address, err := url.Parse(qualifiers.Get("download_url")); err == nil && address.Host != "" {
		return name + " on " + address.Host
	}
	return name
}

func (s subject) appendKey(key []byte) []byte {
	for _, part := range []string{s.source, s.PURL, string(s.Digest)} {
		key = append(append(key, 0), part...)
	}
	for _, source := range s.Sources {
		key = append(append(key, ' '), source.Digest...)
	}
	return key
}

func (s subject) key(kind string) string {
	return string(s.appendKey([]byte("provenance " + kind + memoVersion)))
}

func summaryKey(subjects []subject) string {
	key := append(make([]byte, 0, 320*len(subjects)), "provenance summary"+memoVersion...)
	for _, s := range subjects {
		key = s.appendKey(key)
	}
	return string(key)
}
