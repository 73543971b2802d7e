package simple

import (
	"crypto/md5"  //nolint:gosec // older indexes give nothing better
	"crypto/sha1" //nolint:gosec // older indexes give nothing better
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
)

// hashes are those that the simple API names, in hex.
type hashes struct{ SHA256, SHA512, SHA384, SHA224, SHA1, MD5 string }

func sha256Digest(encoded string) digest.Digest {
	if encoded == "" {
		return ""
	}
	return digest.NewDigestFromEncoded(digest.SHA256, strings.ToLower(encoded))
}

// checksum is what an index gives in place of a SHA-256, which the store checks.
type checksum struct {
	algorithm, encoded string
	newHash            func() hash.Hash
}

// fallback is the strongest of the others, or nil if there is none or no need.
func (h hashes) fallback() *checksum {
	if h.SHA256 != "" {
		return nil
	}
	for _, sum := range []checksum{
		{"SHA-512", h.SHA512, sha512.New}, {"SHA-384", h.SHA384, sha512.New384}, {"SHA-224", h.SHA224, sha256.New224},
		{"SHA-1", h.SHA1, sha1.New}, {"MD5", h.MD5, md5.New},
	} {
		if sum.encoded != "" {
			return &sum
		}
	}
	return nil
}

// checkedReader fails at the end of bytes that lack the checksum.
type checkedReader struct {
	source io.Reader
	want   *checksum
	hash   hash.Hash
}

func (r checkedReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && !strings.EqualFold(hex.EncodeToString(r.hash.Sum(nil)), r.want.encoded) {
		return n, fault.New(fault.Integrity, "the bytes do not have the %s that the index gives", r.want.algorithm).
			WithHint("if it happens again, report it to whoever runs the index")
	}
	return n, err
}
