package home

import (
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/store"
)

const hint = "set CAP_HOME to a folder of your own"

// Default is $CAP_HOME, or else "cap" in the system's folder for a user's data.
func Default() (string, error) {
	if dir := os.Getenv("CAP_HOME"); dir != "" {
		return dir, nil
	}
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "cap"), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fault.New(fault.Usage, "no folder for cap's state: %w", err).WithHint(hint)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(user, "Library", "Application Support", "cap"), nil
	}
	return filepath.Join(user, ".local", "share", "cap"), nil
}

// Prepare makes dir if it is missing, and returns its real, absolute path.
func Prepare(dir string) (string, error) {
	dir, err := prepare(dir)
	if err != nil {
		return "", fault.New(fault.Usage, "cannot use cap's home: %w", err).WithHint(hint)
	}
	return dir, nil
}

func prepare(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	dir, err := Resolve(dir)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	// An empty folder that was made for cap is closed to others. One that holds
	// other things is left alone: all that cap makes in it is private anyway.
	if info.Mode().Perm()&0o077 != 0 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() {
		if entries, _ := os.ReadDir(dir); len(entries) == 0 {
			return dir, os.Chmod(dir, info.Mode().Perm()&0o700)
		}
	}
	return dir, nil
}

// Resolve returns an existing path's absolute form, free of symlinks.
func Resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		// Not filepath.Abs: it would cancel ".." against a symlink's name.
		working, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = working + "/" + path
	}
	return filepath.EvalSymlinks(path)
}

// Locate is Resolve for a path that may not exist, which it then only makes absolute.
func Locate(path string) string {
	located, err := Resolve(path)
	if err != nil {
		located, _ = filepath.Abs(path)
	}
	return located
}

// Store is the content store of a home.
func Store(dir string) *store.Store { return store.New(filepath.Join(dir, "store")) }
