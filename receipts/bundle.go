package receipts

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/capbroker/capbroker/fault"
)

const (
	bundleFormat = 1
	bundleStart  = `{"bundle":`
	readBytes    = 256 << 10
)

type bundleHeader struct {
	Format int `json:"bundle"`
	Head
}

// BundleHeader is the first line of a bundle. Each stored record follows on a
// line of its own, oldest first.
func (h Head) BundleHeader() ([]byte, error) { return encodeLine(bundleHeader{bundleFormat, h}) }

// Verify checks a bundle or an attestation, and trusts nothing that is in it. A
// bundle takes one pass and flat memory, and its first bad record is named.
func Verify(exported io.Reader, trust Trust) (Report, error) {
	in := bufio.NewReader(transform.NewReader(bufio.NewReaderSize(exported, readBytes), unicode.BOMOverride(transform.Nop)))
	start, err := in.Peek(in.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return Report{}, err
	}
	if bytes.HasPrefix(bytes.TrimSpace(start), []byte(bundleStart)) {
		return verifyBundle(in, trust)
	}
	// What is longer was cut here, and so is no attestation.
	saved, err := io.ReadAll(io.LimitReader(in, maxAttestationBytes))
	if err != nil {
		return Report{}, err
	}
	return verifyAttestation(saved, trust)
}

func verifyBundle(in io.Reader, trust Trust) (Report, error) {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, readBytes), maxRecordBytes+len("\r\n"))
	var verifier *Verifier
	for lines.Scan() {
		var err error
		switch line := lines.Bytes(); {
		case lines.Err() != nil: // the line is cut short by a failure to read, not by tampering
		case len(bytes.TrimSpace(line)) == 0:
		case verifier == nil:
			verifier, err = startBundle(line, trust)
		default:
			_, _, err = verifier.Add(line)
		}
		if err != nil {
			return Report{}, err
		}
	}
	switch err := lines.Err(); {
	case err != nil && !errors.Is(err, bufio.ErrTooLong):
		return Report{}, err
	case verifier == nil:
		return Report{}, damagedHeader()
	case err != nil:
		return Report{}, verifier.Reject(verifier.tree.Size, "it is longer than any record")
	}
	return verifier.Finish()
}

func startBundle(line []byte, trust Trust) (*Verifier, error) {
	var header bundleHeader
	err := json.Unmarshal(line, &header)
	if header.Format > bundleFormat {
		return nil, fault.New(fault.Unsupported, "the bundle has format %d, and this release of cap reads up to format %d", header.Format, bundleFormat).
			WithHint("upgrade cap")
	}
	// No signature covers the header's spelling, so it has only one.
	if exact, _ := header.BundleHeader(); err != nil || !bytes.Equal(bytes.TrimSpace(exact), line) {
		return nil, damagedHeader()
	}
	return NewVerifier(header.Head, trust)
}

func damagedHeader() error {
	return fault.New(fault.Integrity, "the bundle's first line, which holds its checkpoint and keys, has been altered")
}
