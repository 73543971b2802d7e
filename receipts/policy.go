package receipts

import (
	"time"

	"github.com/opencontainers/go-digest"
)

// KindPolicy is the kind of a record whose payload is a PolicyChange.
const KindPolicy = "policy"

// PolicyChange is on disk before the receipt of the first call that a policy
// decides, and again if it comes back after another.
type PolicyChange struct {
	// Digest is of the file's bytes, and is how receipts name it.
	Digest digest.Digest `json:"digest"`
	// Previous is the digest of the policy that it replaced.
	Previous digest.Digest `json:"previous,omitempty"`
	// Path is its file, or "(built in)".
	Path string `json:"path"`
	// The file is held as Text or, if it is not UTF-8, as Bytes.
	Text  string    `json:"text,omitempty"`
	Bytes []byte    `json:"textBase64,omitempty"`
	At    time.Time `json:"at"`
}

// Source gives the file's exact bytes.
func (p PolicyChange) Source() []byte { return append([]byte(p.Text), p.Bytes...) }
