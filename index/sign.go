package index

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
)

// SignatureSuffix, after an index's name, names its detached signature in base64.
const SignatureSuffix = ".sig"

func readKey(name string, parse func([]byte) (any, error)) (key any, id digest.Digest, err error) {
	saved, err := readSaved(name)
	if err != nil {
		return nil, "", err
	}
	if block, _ := pem.Decode(saved); block != nil {
		key, _ = parse(block.Bytes)
		id = digest.FromBytes(block.Bytes)
	}
	switch key.(type) {
	case ed25519.PrivateKey, ed25519.PublicKey, *ecdsa.PrivateKey, *ecdsa.PublicKey:
		return key, id, nil
	}
	return nil, "", fault.New(fault.Usage, "%s is not the Ed25519 or ECDSA key in PEM that is needed", name).WithHint(
		"sign with the key from `openssl genpkey -algorithm ed25519`, and verify with that from `openssl pkey -pubout`")
}

// sign gives a signature in base64. The key is PKCS #8 in PEM.
func sign(message []byte, keyFile string) (string, error) {
	key, _, err := readKey(keyFile, x509.ParsePKCS8PrivateKey)
	if err != nil {
		return "", err
	}
	hash := crypto.SHA256
	if _, whole := key.(ed25519.PrivateKey); whole {
		hash = 0
	}
	signature, err := crypto.SignMessage(key.(crypto.Signer), rand.Reader, message, hash)
	return base64.StdEncoding.EncodeToString(signature), err
}

// keyring holds public keys by their digests.
type keyring map[digest.Digest]any

func readKeyring(names []string) (keyring, error) {
	keys := keyring{}
	for _, name := range names {
		key, id, err := readKey(name, x509.ParsePKIXPublicKey)
		if err != nil {
			return nil, err
		}
		keys[id] = key
	}
	return keys, nil
}

// signer is the key that made the signature, or empty.
func (keys keyring) signer(message, encoded []byte) digest.Digest {
	signature, _ := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(encoded))
	for id, key := range keys {
		switch key := key.(type) {
		case ed25519.PublicKey:
			if ed25519.Verify(key, message, signature) {
				return id
			}
		case *ecdsa.PublicKey:
			if hash := sha256.Sum256(message); ecdsa.VerifyASN1(key, hash[:], signature) {
				return id
			}
		}
	}
	return ""
}
