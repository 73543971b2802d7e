package receipts

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/capbroker/capbroker/fault"
)

// Key is a log's public key.
type Key struct {
	public ed25519.PublicKey
	// text and verifier are absent from a key that came as PEM, which names no log.
	text     string
	verifier note.Verifier
}

// ParseKey reads one key in signed-note form, LOG+HASH+KEY.
func ParseKey(text string) (Key, error) {
	verifier, err := note.NewVerifier(text)
	if err != nil {
		return Key{}, fault.New(fault.Usage, "it is not a public key of the form LOG+HASH+KEY: %w", err)
	}
	raw, _ := base64.StdEncoding.DecodeString(strings.SplitN(text, "+", 3)[2])
	public := ed25519.PublicKey(raw[1:])
	// Base64 and hex have more than one spelling of a value.
	text, err = note.NewEd25519VerifierKey(verifier.Name(), public)
	return Key{public: public, text: text, verifier: verifier}, err
}

// String is the key in signed-note form, or as PEM if it came so.
func (k Key) String() string {
	if k.verifier == nil {
		return k.PEM()
	}
	return k.text
}

// PEM is the key as cosign and OpenSSL take it.
func (k Key) PEM() string {
	der, _ := x509.MarshalPKIXPublicKey(k.public) // fails only for a type that it does not know
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

// log is the name of the key's log, if the key says.
func (k Key) log() string {
	if k.verifier == nil {
		return ""
	}
	return k.verifier.Name()
}

// id is the short name by which a message tells keys apart.
func (k Key) id() string {
	parts := strings.SplitN(k.text, "+", 3)
	return parts[0] + "+" + parts[1]
}

// admits reports whether trusting k is trusting a key that a log lists.
func (k Key) admits(listed Key) bool {
	return bytes.Equal(k.public, listed.public) && (k.verifier == nil || k.text == listed.text)
}
