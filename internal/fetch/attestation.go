package fetch

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/capbroker/capbroker/fault"
)

// MaxAttestation is the size of the largest signed document that is read.
const MaxAttestation = 16 << 20

// Attestation reads a signed JSON document. Anything else is a failure of the
// server, such as a login page, and must not be taken for a bad signature.
func Attestation(client *http.Client, req *http.Request) ([]byte, error) {
	resp, err := Do(client, req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(Limit(resp.Body, MaxAttestation, Redact(req.URL)))
	if err == nil && !json.Valid(text) {
		err = fault.New(fault.Unavailable, "%s is not JSON", Redact(req.URL))
	}
	return text, err
}
