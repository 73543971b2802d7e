package index

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/filelock"
)

// Write replaces the named file with the index. With a key, it signs and dates it too.
func (f *File) Write(name, keyFile string) (digest.Digest, error) {
	encoded, err := f.encode()
	if err != nil {
		return "", err
	}
	var signature string
	var issued issue
	sum := digest.FromBytes(encoded)
	if keyFile != "" {
		if signature, err = sign(encoded, keyFile); err != nil {
			return "", err
		}
		if issued, err = nextIssue(name, sum, keyFile); err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return "", err
	}
	if err = renameio.WriteFile(name, encoded, 0o644); err == nil && keyFile != "" {
		err = errors.Join(renameio.WriteFile(name+SignatureSuffix, []byte(signature+"\n"), 0o644), issued.write(name+IssueSuffix))
	}
	return sum, err
}

// Update changes an index, which need not exist, or leaves it as it was if change
// fails. Updates of one index take turns.
func Update(name string, change func(*File) error) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return filelock.InTurn(filepath.Dir(name), func() error { return update(name, change) })
}

func update(name string, change func(*File) error) error {
	f := new(File)
	if saved, err := readSaved(name); err == nil {
		if f, err = ParseFile(saved); err != nil {
			return malformed(name, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := change(f)
	if err == nil {
		_, err = f.Write(name, "")
	}
	return err
}
