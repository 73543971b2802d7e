package vouch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/provenance"
)

const (
	// rootLifetime is how long a fetched trust root is used without asking for a newer one.
	rootLifetime = 24 * time.Hour
	// rootGrace is how long it is used while its repository fails. Without a
	// limit, whoever blocks the repository could keep a revoked key trusted.
	rootGrace = 7 * rootLifetime
)

// trustFiles is the trust material as bytes. Only an inquiry parses it.
type trustFiles struct {
	options *Options
	keys    [][]byte
	// root is the configured file, or else the last one from repository, if any.
	root       []byte
	repository provenance.Repository
}

func (v *Verifier) readTrust() (t trustFiles, err error) {
	t.options = &v.options
	read := func(what, path string) []byte {
		text, failed := v.readFile(path)
		if failed != nil {
			err = fault.New(fault.Usage, "cannot read the %s: %w", what, failed).WithHint("check the path")
		}
		return text
	}
	for _, path := range v.options.Keys {
		t.keys = append(t.keys, read("trusted key", path))
	}
	if v.options.TrustedRoot != "" {
		t.root = read("trusted root", v.options.TrustedRoot)
		return t, err
	}
	t.repository.URL = v.options.TUFURL
	if v.options.TUFRoot != "" {
		t.repository.Anchor = read("TUF root", v.options.TUFRoot)
	}
	name := digest.FromString(t.repository.URL + "\n" + string(t.repository.Anchor)).Encoded()
	t.repository.Cache = filepath.Join(v.options.Home, "trust", name)
	fetched := t.fetchedRoot()
	t.root, _ = v.files.Get(fetched, func() ([]byte, error) {
		root, err := os.ReadFile(fetched)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil // it is fetched when it is needed
		}
		return root, err
	})
	return t, err
}

func (v *Verifier) readFile(path string) ([]byte, error) {
	return v.files.Get(path, func() ([]byte, error) { return os.ReadFile(path) })
}

func (t trustFiles) fetchedRoot() string {
	return filepath.Join(t.repository.Cache, "trusted_root.json")
}

func (t trustFiles) fingerprint() string {
	sum := sha256.New()
	for _, part := range append([][]byte{[]byte(t.repository.Cache), t.root}, t.keys...) {
		fmt.Fprintln(sum, len(part))
		sum.Write(part)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// parse leaves out a root that comes from TUF.
func (t trustFiles) parse() (trust provenance.Trust, err error) {
	for i, text := range t.keys {
		keys, err := provenance.ParseKeys(text)
		if err != nil {
			return trust, fault.New(fault.Usage, "the trusted key %s: %w", t.options.Keys[i], err).
				WithHint("give an ECDSA, RSA or Ed25519 public key in PEM, such as cosign.pub")
		}
		trust.Keys = append(trust.Keys, keys...)
	}
	if t.options.TrustedRoot == "" {
		return trust, t.repository.Validate()
	}
	if trust.Root, err = provenance.ParseRoot(t.root); err != nil {
		return trust, fault.New(fault.Usage, "the trusted root %s: %w", t.options.TrustedRoot, err).
			WithHint("give a Sigstore trusted_root.json, not the root.json of a TUF repository")
	}
	return trust, nil
}

// tufRoot gives a root, or else the failure to get one.
func (q *inquiry) tufRoot(ctx context.Context) (*provenance.Root, failure) {
	kept, _ := provenance.ParseRoot(q.trust.root)
	age := rootGrace
	if info, err := os.Stat(q.trust.fetchedRoot()); err == nil {
		age = q.now().Sub(info.ModTime()).Abs()
	}
	switch {
	case kept != nil && (q.offline || age < rootLifetime && !q.refresh):
		return kept, failure{}
	case q.offline:
		return nil, q.failed(ctx, fault.New(fault.Offline, "none is stored, and the network is forbidden"))
	}

	key := "provenance root failure " + q.trust.repository.Cache
	var last failure
	if !recall(q.content, key, &last) || !q.spares(last) {
		limited, cancel := q.withPatience(ctx)
		defer cancel()
		fetched, err := q.trust.fetchRoot(limited)
		if err == nil {
			return fetched, failure{}
		}
		if last = q.failed(limited, err); ctx.Err() == nil {
			remember(q.content, key, last)
		}
	}
	if kept != nil && age < rootGrace {
		return kept, failure{}
	}
	return nil, last
}

func (t *trustFiles) fetchRoot(ctx context.Context) (*provenance.Root, error) {
	if err := os.MkdirAll(t.repository.Cache, 0o700); err != nil {
		return nil, err
	}
	text, err := t.repository.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	root, err := provenance.ParseRoot(text)
	if err != nil {
		return nil, err
	}
	t.root = text
	return root, renameio.WriteFile(t.fetchedRoot(), text, 0o600, renameio.WithTempDir(t.repository.Cache))
}
