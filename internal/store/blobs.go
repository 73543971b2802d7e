package store

import (
	_ "crypto/sha256" // go-digest needs the hash linked in
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
)

// Store is a folder of content. Many processes may use it at once.
type Store struct{ dir string }

// New names a store. It touches nothing until it is used.
func New(dir string) *Store { return &Store{dir: dir} }

// Path is where a valid digest's bytes are, if they are stored.
func (s *Store) Path(d digest.Digest) string {
	return filepath.Join(s.dir, "blobs", d.Algorithm().String(), d.Encoded())
}

// Put stores all of r, or nothing if want is set and the bytes differ from it.
func (s *Store) Put(r io.Reader, want digest.Digest) (digest.Digest, error) {
	blobs := filepath.Join(s.dir, "blobs", "sha256")
	if err := os.MkdirAll(blobs, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(s.dir, "put-")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	got, err := digest.FromReader(io.TeeReader(r, file))
	if err != nil {
		return "", err
	}
	if want != "" && got != want {
		return "", fault.New(fault.Integrity, "the bytes hash to %s, not %s", got, want)
	}
	if err := file.Sync(); err != nil {
		return "", err
	}
	return got, os.Rename(file.Name(), s.Path(got))
}

// Open fails with fs.ErrNotExist for content that is not stored.
func (s *Store) Open(d digest.Digest) (*os.File, error) {
	if d.Validate() != nil {
		return nil, fs.ErrNotExist
	}
	return os.Open(s.Path(d))
}

// Has reports whether d is stored.
func (s *Store) Has(d digest.Digest) bool {
	if d.Validate() != nil {
		return false
	}
	_, err := os.Stat(s.Path(d))
	return err == nil
}

func (s *Store) memoPath(key string) string {
	return filepath.Join(s.dir, "memos", digest.FromString(key).Encoded())
}

// Remember keeps a small result that can be worked out again.
func (s *Store) Remember(key string, value []byte) error {
	if err := os.MkdirAll(filepath.Join(s.dir, "memos"), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(s.memoPath(key), value, 0o600)
}

// Recall returns what Remember kept.
func (s *Store) Recall(key string) ([]byte, bool) {
	value, err := os.ReadFile(s.memoPath(key))
	return value, err == nil
}
