package ledger

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/sumdb/note"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/durable"
)

// signingKey is a log's key file. Its first line is the secret, in the signed-note
// form PRIVATE+KEY+origin+hash+base64(1 ‖ seed). The public halves of retired
// keys follow, oldest first.
type signingKey struct {
	origin  string
	retired []string
	sealKey []byte
	// pair is slow the first time, and then free.
	pair func() (*keyPair, error)
}

type keyPair struct {
	signer   note.Signer
	verifier note.Verifier
	public   string
}

// publicKeys are all that the log has had, oldest first.
func (k *signingKey) publicKeys() ([]string, error) {
	pair, err := k.pair()
	if err != nil {
		return nil, err
	}
	return append(slices.Clone(k.retired), pair.public), nil
}

func writeKey(path, origin string, retired ...string) (*signingKey, error) {
	secret, _, err := note.GenerateKey(rand.Reader, origin)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(path, []byte(strings.Join(append([]string{secret}, retired...), "\n")+"\n"), 0o600); err != nil {
		return nil, err
	}
	if err := durable.Sync(path); err != nil {
		return nil, err
	}
	return readKey(path)
}

func readKey(path string) (*signingKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	damaged := func() error { return fault.New(fault.Integrity, "the signing key %s is damaged", path) }
	// A key that went through an editor or a vault may gain a BOM or a CRLF.
	lines := strings.Fields(strings.TrimPrefix(string(text), "\ufeff"))
	if len(lines) == 0 {
		return nil, damaged()
	}
	secret := lines[0]
	parts := strings.SplitN(secret, "+", 5)
	if len(parts) != 5 {
		return nil, damaged()
	}
	origin := parts[2]
	pair := sync.OnceValues(func() (*keyPair, error) {
		signer, err := note.NewSigner(secret)
		seed, _ := base64.StdEncoding.DecodeString(parts[4])
		if err != nil || len(seed) != 1+ed25519.SeedSize {
			return nil, damaged()
		}
		public, err := note.NewEd25519VerifierKey(origin, ed25519.PublicKey(ed25519.NewKeyFromSeed(seed[1:])[ed25519.SeedSize:]))
		if err != nil {
			return nil, err
		}
		verifier, err := note.NewVerifier(public)
		return &keyPair{signer, verifier, public}, err
	})
	sealKey := mac([]byte(strings.Join(lines, "\n")), []byte("cap ledger seal 1"))
	return &signingKey{origin: origin, retired: lines[1:], sealKey: sealKey, pair: pair}, nil
}

// seal authenticates a row of head. Unlike a signature, it costs a new process
// next to nothing to make and to check.
func (k *signingKey) seal(row *headRow) []byte {
	return mac(k.sealKey, fmt.Appendf(nil, "%d %d %d\n%s%s%s",
		row.size, len(row.edge), len(row.checkpoint), row.edge, row.checkpoint, row.intents))
}

func (k *signingKey) sealed(row *headRow) bool { return hmac.Equal(row.seal, k.seal(row)) }

func mac(key []byte, message ...[]byte) []byte {
	sum := hmac.New(sha256.New, key)
	for _, part := range message {
		sum.Write(part)
	}
	return sum.Sum(nil)
}
