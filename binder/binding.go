package binder

import (
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/workload"
)

// Version is the Capability binding format that Binding extends.
const Version = "1.0"

// Authority is what an artifact can do.
type Authority = authority.Authority

// Binding pins a locator to exact content. The registry fills in Version,
// BinderID, Substrate, Locator and CreatedAt; a binder gives the rest.
type Binding struct {
	Version   string `json:"bindingVersion"`
	BinderID  string `json:"binderId"`
	Substrate string `json:"substrate"`
	Locator   string `json:"locator"`
	// CreatedAt is when the locator was resolved.
	CreatedAt time.Time `json:"createdAt"`

	// ImmutableArtifact is a locator that ends in the artifact's digest, as
	// "oci:HOST/REPO@sha256:…". It holds no host path.
	ImmutableArtifact string    `json:"immutableArtifact"`
	Authority         Authority `json:"authority"`
	// Evidence says, a line each, what the binder checked. It cannot be empty.
	Evidence []string `json:"evidence"`
	// Materials lists every digest that Workload names, in a stable order.
	Materials []workload.Material `json:"materials"`
	Workload  workload.Workload   `json:"workload"`
	// Metadata is for people to read. It is not part of the binding's digest.
	Metadata map[string]any `json:"metadata,omitempty"`
}
