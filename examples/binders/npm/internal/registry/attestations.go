package registry

import (
	"context"
	"encoding/json"
	"io"

	"github.com/capbroker/capbroker/fault"
)

const maxAttestations = 4 << 20

// Bundles fetches the Sigstore bundles of a release. It verifies nothing.
func (c *Client) Bundles(ctx context.Context, name, version string) (bundles [][]byte, err error) {
	base, what := c.config.For(name), "the attestations of "+name+"@"+version
	address := beneath(base, "-/npm/v1/attestations/", name+"@"+version)
	err = c.get(ctx, request{what: what, base: base, address: address, accept: "application/json", limit: maxAttestations}, func(body io.Reader) error {
		var document struct {
			Attestations []struct{ Bundle json.RawMessage }
		}
		if err := json.NewDecoder(body).Decode(&document); err != nil {
			return fault.New(fault.Unavailable, "%s are not JSON", what)
		}
		bundles = nil
		for _, attestation := range document.Attestations {
			bundles = append(bundles, attestation.Bundle)
		}
		return nil
	})
	return bundles, err
}
