package binderwire

import (
	"encoding/json"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

// Version is the protocol's.
const Version = 1

// The methods of a binder.
const (
	Describe = "describe"
	Bind     = "bind" // the broker has it too, for a runtime
	Mine     = "mine"
)

// The methods of the broker.
const (
	Put      = "put"
	Has      = "has"
	Get      = "get"
	Remember = "remember"
	Recall   = "recall"
	Run      = "run"
	Attest   = "attest"
)

// Message is a request if it has a Method, and otherwise an answer.
type Message struct {
	Protocol int             `json:"protocol,omitempty"`
	Method   string          `json:"method,omitempty"`
	Params   json.RawMessage `json:"params,omitempty"`
	Result   json.RawMessage `json:"result,omitempty"`
	Error    *fault.Error    `json:"error,omitempty"`
	// Size is how many raw bytes follow the line.
	Size int64 `json:"size,omitempty"`
}

// Blob names content.
type Blob struct {
	Digest digest.Digest `json:"digest,omitempty"`
}

// Memo names a remembered value.
type Memo struct {
	Key string `json:"key"`
}

// Attested is all that a material's source has of its signatures.
type Attested struct {
	Digest       digest.Digest          `json:"digest"`
	Attestations []workload.Attestation `json:"attestations"`
}
