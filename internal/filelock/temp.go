package filelock

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const tempPrefix = "cap-temp-"

// TempDir makes a folder in the system's place for temporary ones. If this process
// is killed before it calls remove, the user's next TempDir removes it.
func TempDir() (dir string, remove func(), err error) {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), tempPrefix) {
			if remove, err := claim(filepath.Join(os.TempDir(), entry.Name())); err == nil {
				remove()
			}
		}
	}
	for {
		if dir, err = os.MkdirTemp("", tempPrefix); err != nil {
			return "", nil, err
		}
		// Until it is locked, another process may take it for a leftover.
		if remove, err = claim(dir); !errors.Is(err, ErrBusy) && !errors.Is(err, fs.ErrNotExist) {
			return dir, remove, err
		}
	}
}

// claim locks a folder of this user's, and returns what removes it.
func claim(dir string) (remove func(), err error) {
	folder, err := os.OpenFile(dir, syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	var info fs.FileInfo
	if err = Take(folder, TryExclusive); err == nil {
		info, err = os.Lstat(dir)
	}
	if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		err = &fs.PathError{Op: "claim", Path: dir, Err: fs.ErrPermission}
	}
	if err != nil {
		Release(folder)
		return nil, err
	}
	return func() {
		_ = os.RemoveAll(dir)
		Release(folder)
	}, nil
}
