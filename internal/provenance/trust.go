package provenance

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/opencontainers/go-digest"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore/pkg/signature"
)

// Trust is whose word counts.
type Trust struct {
	Keys []Key
	// Root vouches for certificates. If it is nil, NoRoot says why.
	Root   *Root
	NoRoot string
}

// Root is a Sigstore trusted root.
type Root struct {
	material *root.TrustedRoot
	digest   digest.Digest
}

// ParseRoot reads a trusted_root.json.
func ParseRoot(text []byte) (*Root, error) {
	material, err := root.NewTrustedRootFromJSON(withoutBOM(text))
	if err != nil {
		return nil, err
	}
	return &Root{material, digest.FromBytes(text)}, nil
}

// Key is a trusted public key.
type Key struct {
	digest digest.Digest
	// verifiers has the key's own hash and SHA-256, which cosign 2 uses with any key.
	verifiers []signature.Verifier
}

// ParseKeys reads one or more PEM public keys.
func ParseKeys(text []byte) ([]Key, error) {
	var keys []Key
	for block, rest := pem.Decode(withoutBOM(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "PUBLIC KEY" {
			return nil, fmt.Errorf("it holds a %.40q, not a PUBLIC KEY", block.Type)
		}
		public, err := x509.ParsePKIXPublicKey(block.Bytes)
		if err != nil {
			return nil, err
		}
		usual, err := signature.LoadDefaultVerifier(public)
		if err != nil {
			return nil, err
		}
		legacy, err := signature.LoadVerifier(public, crypto.SHA256)
		if err != nil {
			return nil, err
		}
		keys = append(keys, Key{digest.FromBytes(block.Bytes), []signature.Verifier{usual, legacy}})
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no PEM public key")
	}
	return keys, nil
}

func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }
