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

func verifyBundle(in *bufio.Reader, trust Trust) (Report, error) {
	var (
		verifier *Verifier
		line     []byte
	)
	for {
		var err error
		switch line, err = nextLine(in, line); {
		case err == nil && verifier == nil:
			verifier, err = startBundle(line, trust)
		case err == nil:
			_, _, err = verifier.Add(line)
		case !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrTooLong):
		case verifier == nil:
			err = damagedHeader()
		case errors.Is(err, io.EOF):
			return verifier.Finish()
		default:
			err = verifier.Reject(verifier.tree.Size, "it is longer than any record")
		}
		if err != nil {
			return Report{}, err
		}
	}
}

// nextLine reads the next line that is not blank into line, without its ending.
// A bufio.Scanner would search a long line from its start after every read.
func nextLine(in *bufio.Reader, line []byte) ([]byte, error) {
	for line = line[:0]; ; {
		part, err := in.ReadSlice('\n')
		switch line = append(line, part...); {
		case len(line) > maxRecordBytes+len("\r\n"):
			return nil, bufio.ErrTooLong
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && !errors.Is(err, io.EOF):
			return nil, err
		case len(bytes.TrimSpace(line)) > 0:
			return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), nil
		case err != nil:
			return nil, err
		default:
			line = line[:0]
		}
	}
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
