package ociclient

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
)

const maxReferrerPages = 32

// listing is an index or a manifest.
type listing struct{ Manifests, Layers []ocispec.Descriptor }

func (l *listing) decode(text []byte) error {
	if err := fetch.CheckJSON(text, fetch.MaxElements); err != nil {
		return err
	}
	if json.Unmarshal(text, l) != nil {
		return fault.New(fault.Integrity, "it is malformed")
	}
	return nil
}

// tagOf is how a registry without the referrers API names what refers to d.
func tagOf(d digest.Digest) string { return strings.Replace(d.String(), ":", "-", 1) }

// listed is empty if there is no such manifest.
func (r *Repository) listed(ctx context.Context, identifier string) (found listing, err error) {
	text, _, err := r.Manifest(ctx, identifier)
	if fault.Is(err, fault.NotFound) {
		return found, nil
	}
	if err != nil {
		return found, err
	}
	if err := found.decode(text); err != nil {
		return listing{}, fmt.Errorf("the manifest %s of %s: %w", identifier, r.ref.Name(), err)
	}
	return found, nil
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
			if fault.Is(err, fault.Integrity) { // as the specification says, what is no index lists nothing
				return nil, nil
			}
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
	switch err := page.decode(text); {
	case fault.Is(err, fault.Integrity):
		return nil, nil, unsupported
	case err != nil:
		return nil, nil, fmt.Errorf("a list of referrers: %w", err)
	}
	link := nextLink(strings.Join(resp.Header.Values("Link"), ","))
	if link == "" {
		return page.Manifests, nil, nil
	}
	if next, err = address.Parse(link); err != nil || fetch.CanonicalHost(next.Host) != fetch.CanonicalHost(address.Host) {
		return nil, nil, fault.New(fault.Integrity, "%s continues its list of referrers on another host", s.host)
	}
	return page.Manifests, next, nil
}

// webLink matches a target and its parameters, which may quote commas.
var webLink = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`<([^>]*)>((?:[^,"]|"(?:[^"\\]|\\.)*")*)`)
})

// nextLink finds the next page in a Link header (RFC 8288).
func nextLink(header string) string {
	const maxLinks = 32
	for _, link := range webLink().FindAllStringSubmatch(header, maxLinks) {
		_, parameters, _ := mime.ParseMediaType("link" + link[2])
		if slices.Contains(strings.Fields(strings.ToLower(parameters["rel"])), "next") {
			return link[1]
		}
	}
	return ""
}
