package ociclient

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
)

const maxReferrerPages = 32

// listing is an index or a manifest.
type listing struct{ Manifests, Layers []ocispec.Descriptor }

// tagOf is how a registry without the referrers API names what refers to d.
func tagOf(d digest.Digest) string { return strings.Replace(d.String(), ":", "-", 1) }

// listed is empty if there is no such manifest.
func (r *Repository) listed(ctx context.Context, identifier string) (found listing, err error) {
	text, _, err := r.Manifest(ctx, identifier)
	switch {
	case fault.Is(err, fault.NotFound):
		return found, nil
	case err == nil && json.Unmarshal(text, &found) != nil:
		err = fault.New(fault.Integrity, "the manifest %s of %s is malformed", identifier, r.ref.Name())
	}
	return found, err
}

// referrers lists the manifests whose subject is d.
func (r *Repository) referrers(ctx context.Context, d digest.Digest) ([]ocispec.Descriptor, error) {
	s, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	var all []ocispec.Descriptor
	address := s.url("referrers", d.String())
	for page := range maxReferrerPages {
		listed, next, err := s.referrersPage(ctx, address)
		if page == 0 && fault.Is(err, fault.Unsupported) {
			fallback, err := r.listed(ctx, tagOf(d))
			return fallback.Manifests, err
		}
		if err != nil {
			return nil, s.explain(err)
		}
		if all, address = append(all, listed...), next; next == nil {
			return all, nil
		}
	}
	return nil, fault.New(fault.TooLarge, "%s lists more than %d pages of referrers", r.ref.Name(), maxReferrerPages)
}

// referrersPage fails with fault.Unsupported if the registry lacks the API.
func (s *session) referrersPage(ctx context.Context, address *url.URL) (_ []ocispec.Descriptor, next *url.URL, _ error) {
	req := &http.Request{Method: http.MethodGet, URL: address, Header: http.Header{"Accept": {ocispec.MediaTypeImageIndex}}}
	resp, err := s.http.Do(req.WithContext(ctx))
	if err != nil {
		return nil, nil, fetch.Failure(address, err)
	}
	defer resp.Body.Close()
	unsupported := fault.New(fault.Unsupported, "%s gave no list of referrers", s.host)
	switch resp.StatusCode {
	case http.StatusOK:
	// The specification says 404, but registries and their proxies vary.
	case http.StatusNotFound, http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusNotImplemented:
		return nil, nil, unsupported
	default:
		return nil, nil, fetch.StatusFailure(address, resp.StatusCode)
	}
	text, err := io.ReadAll(fetch.Limit(resp.Body, MaxManifestSize, "a list of referrers"))
	if err != nil {
		return nil, nil, err
	}
	var page listing
	if json.Unmarshal(text, &page) != nil {
		return nil, nil, unsupported
	}
	link, relation, _ := strings.Cut(resp.Header.Get("Link"), ">")
	if !strings.Contains(relation, "next") {
		return page.Manifests, nil, nil
	}
	if next, err = address.Parse(strings.TrimPrefix(link, "<")); err != nil || next.Host != address.Host {
		return nil, nil, fault.New(fault.Integrity, "%s continues its list of referrers on another host", s.host)
	}
	return page.Manifests, next, nil
}
