package receipts

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/canonical"
)

// MaxBytes is the largest receipt that can be recorded.
const MaxBytes = 16 << 20

// NewID returns 128 random bits in hex, so that short prefixes tell ids apart.
func NewID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // documented never to fail
	return hex.EncodeToString(id[:])
}

// Canonical returns the receipt as RFC 8785 JSON, the form that is signed. It
// refuses what Encode does.
func (r *Receipt) Canonical() ([]byte, error) {
	text, err := r.Encode()
	if err != nil {
		return nil, err
	}
	return canonical.Text(text)
}

// Encode returns the receipt as JSON that has a canonical form, which costs more
// to make. It refuses a receipt that could not be found or read again.
func (r *Receipt) Encode() ([]byte, error) {
	if !isWord(r.ID) {
		return nil, fault.New(fault.Usage, "receipt id %.80q is not 1 to %d of a-z, 0-9 and -", r.ID, maxWord)
	}
	switch r.State {
	case Completed, Failed, Rejected, Cancelled, Unknown:
	default:
		return nil, fault.New(fault.Usage, "receipt %s has the invalid state %q", r.ID, r.State)
	}
	text, err := json.Marshal(r)
	if len(text) > MaxBytes {
		return nil, fault.New(fault.TooLarge, "receipt %s is %d bytes; the most is %d", r.ID, len(text), MaxBytes)
	}
	// RFC 8785 rounds the largest int64 values to what no int64 holds. Only another's JSON can repeat a name.
	if err == nil && (bytes.Contains(text, []byte("922337203685477")) || r.UpstreamReceipt != nil) {
		var signed []byte
		if signed, err = canonical.Text(text); err == nil {
			err = json.Unmarshal(signed, new(Receipt))
		}
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "receipt %s has no canonical JSON form: %w", r.ID, err)
	}
	return text, nil
}
