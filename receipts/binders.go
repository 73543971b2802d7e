package receipts

import (
	"time"

	"github.com/opencontainers/go-digest"
)

// KindBinderChange is the kind of a BinderChange.
const KindBinderChange = "binder-change"

// BinderChange is an operator's order to add or remove a binder. It is on disk
// before the change is.
type BinderChange struct {
	// Action is "add" or "remove".
	Action   string `json:"action"`
	BinderID string `json:"binderId"`
	Scheme   string `json:"scheme"`
	// Digest is that of the binder's program, as receipts' materials name it.
	Digest  digest.Digest `json:"digest"`
	Grants  Grants        `json:"grants"`
	Runtime string        `json:"runtime,omitempty"`
	// Proxy and Roots, the digest of further trusted certificates, say who could stand in for its hosts.
	Proxy string        `json:"proxy,omitempty"`
	Roots digest.Digest `json:"roots,omitempty"`
	Actor string        `json:"actor"`
	At    time.Time     `json:"at"`
}
