package simple

import (
	"context"
	"net/http"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
)

// Provenance reads a wheel's PEP 740 provenance object. If the wheel's page
// linked to none, it gives nil and makes no request.
func (c *Client) Provenance(ctx context.Context, f File) ([]byte, error) {
	if f.provenance == "" {
		return nil, nil
	}
	address, err := f.page.Parse(f.provenance)
	if err != nil || address.Scheme != "https" && address.Scheme != f.page.Scheme {
		return nil, fault.New(fault.Integrity, "%s does not link to the provenance of %s by HTTPS", f.page.Host, f.Filename)
	}
	req := c.request(ctx, http.MethodGet, address)
	req.Header.Set("Accept", "application/vnd.pypi.integrity.v1+json, application/json;q=0.5")
	return fetch.Attestation(c.HTTP, req)
}
