package receipts

import (
	"time"

	"github.com/opencontainers/go-digest"
)

// KindInstallation is the kind of an Installation.
const KindInstallation = "installation"

// Installation is someone's order to copy a configured index's contract into the
// user's own index. It is on disk before the copy is.
type Installation struct {
	// Ability is the copy, and Offered the digest of the contract as the index had it.
	Ability Ability       `json:"ability"`
	Offered digest.Digest `json:"offered"`
	// Index is a file, or a URL without credentials.
	Index    string        `json:"index"`
	Locator  string        `json:"locator"`
	Artifact digest.Digest `json:"artifact"`
	Actor    string        `json:"actor"`
	At       time.Time     `json:"at"`
}
