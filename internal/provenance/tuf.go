package provenance

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/sigstore/sigstore-go/pkg/tuf"
	"github.com/theupdateframework/go-tuf/v2/metadata/fetcher"
	"github.com/theupdateframework/go-tuf/v2/metadata/trustedmetadata"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
)

// Repository is a TUF repository that publishes a trusted root. Its zero URL and
// Anchor are those of Sigstore's public instance.
type Repository struct {
	URL string
	// Anchor is the initial root.json.
	Anchor []byte
	// Cache is the folder for the metadata that lets a rollback be noticed.
	Cache string
}

// Validate contacts nothing.
func (r Repository) Validate() error {
	if address, err := url.Parse(r.URL); r.URL != "" &&
		(err != nil || address.Host == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http") {
		return fault.New(fault.Usage, "the TUF mirror is not an HTTP or HTTPS URL without credentials").WithHint("write it as https://HOST[/PATH]")
	}
	if r.Anchor == nil {
		return nil
	}
	if _, err := trustedmetadata.New(r.Anchor); err != nil {
		return fault.New(fault.Usage, "the TUF root is not valid: %w", err).WithHint("give the repository's signed root.json")
	}
	return nil
}

// Fetch returns the current trusted_root.json.
func (r Repository) Fetch(ctx context.Context) ([]byte, error) {
	client, err := fetch.NewClient(fetch.Options{})
	if err != nil {
		return nil, err
	}
	defer client.CloseIdleConnections()
	downloads := fetcher.NewDefaultFetcher()
	downloads.SetHTTPClient(contextClient{ctx, client})
	if r.Anchor == nil {
		r.Anchor = tuf.DefaultRoot()
	}
	repository, err := tuf.New(&tuf.Options{
		RepositoryBaseURL: cmp.Or(r.URL, tuf.DefaultMirror), Root: r.Anchor, CachePath: r.Cache, Fetcher: downloads,
	})
	if err != nil {
		return nil, err
	}
	return repository.GetTarget("trusted_root.json")
}

// contextClient gives a deadline to a library that takes none.
type contextClient struct {
	ctx    context.Context
	client *http.Client
}

func (c contextClient) Do(req *http.Request) (*http.Response, error) {
	return c.client.Do(req.WithContext(c.ctx))
}
