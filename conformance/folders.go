package conformance

import (
	"io/fs"
	"os"
	"path/filepath"
)

// temporaryFolder has no symlink in its path, as a grant must not.
func temporaryFolder() (string, error) {
	dir, err := os.MkdirTemp("", "cap-conformance-")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// removeFolder copes with the read-only folders of a store.
func removeFolder(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
