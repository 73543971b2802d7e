package registry

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/git-pkgs/purl"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/fault"
)

const maxTarball = 512 << 20

// Integrity is the strongest hash that a registry gives for a tarball.
type Integrity struct {
	Algorithm string
	// Sums holds alternatives, of which one must match.
	Sums    [][]byte
	newHash func() hash.Hash
}

// IntegrityOf refuses a release that has no hash.
func IntegrityOf(release *manifest.Manifest) (Integrity, error) {
	entries := strings.Fields(release.Integrity)
	if sum, _ := hex.DecodeString(release.SHA1); len(sum) > 0 {
		entries = append(entries, "sha1-"+base64.StdEncoding.EncodeToString(sum))
	}
	for _, integrity := range []Integrity{
		{"sha512", nil, sha512.New}, {"sha384", nil, sha512.New384}, {"sha256", nil, sha256.New}, {"sha1", nil, sha1.New},
	} {
		for _, entry := range entries {
			if encoded, is := strings.CutPrefix(entry, integrity.Algorithm+"-"); is {
				encoded, _, _ = strings.Cut(encoded, "?")
				// A malformed sum matches nothing. Passing over it would fall back to a weaker one.
				sum, _ := base64.StdEncoding.DecodeString(encoded)
				integrity.Sums = append(integrity.Sums, sum)
			}
		}
		if len(integrity.Sums) > 0 {
			return integrity, nil
		}
	}
	return Integrity{}, fault.New(fault.Integrity, "the registry gives no hash for %s", release).WithHint("publish it again, or choose another release")
}

// Download gives a release's tarball to store. The reader fails in place of
// ending if the bytes differ from the registry's hash.
func (c *Client) Download(ctx context.Context, release *manifest.Manifest, store func(io.Reader) error) error {
	integrity, err := IntegrityOf(release)
	if err != nil {
		return err
	}
	base := c.config.For(release.Name)
	address, err := tarballAddress(base, release)
	if err != nil {
		return err
	}
	return c.get(ctx, request{what: "the tarball of " + release.String(), base: base, address: address, accept: "*/*", limit: maxTarball},
		func(body io.Reader) error {
			checked := &verifier{source: body, hash: integrity.newHash(), sums: integrity.Sums}
			if err := store(checked); !checked.differs {
				return err
			}
			return fault.New(fault.Integrity, "the tarball of %s differs from the registry's %s hash", release, integrity.Algorithm).
				WithHint("try again; if it recurs, tell the registry's operator")
		})
}

// tarballAddress keeps to a mirror that copied the public registry's addresses.
func tarballAddress(base *url.URL, release *manifest.Manifest) (*url.URL, error) {
	text := release.Tarball
	if rest, public := strings.CutPrefix(text, purl.DefaultRegistry("npm")+"/"); public {
		text = base.String() + rest
	}
	address, err := base.Parse(text)
	if err != nil || text == "" {
		return nil, fault.New(fault.Unavailable, "the registry gives no address for the tarball of %s", release)
	}
	if address.Host == base.Host { // a registry behind a TLS proxy calls itself http
		address.Scheme = base.Scheme
	}
	return address, nil
}

type verifier struct {
	source  io.Reader
	hash    hash.Hash
	sums    [][]byte
	differs bool
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.source.Read(p)
	v.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && !slices.ContainsFunc(v.sums, func(sum []byte) bool { return bytes.Equal(sum, v.hash.Sum(nil)) }) {
		v.differs = true
		return n, errors.New("the tarball differs from its hash")
	}
	return n, err
}
