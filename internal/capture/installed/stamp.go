package installed

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/capture"
)

// Stamp changes when Find or Capture would give something else. It only reads
// file attributes. python is the configured interpreter, or empty.
func Stamp(python string) (string, error) {
	found, err := candidates(python)
	if err != nil || len(found) == 0 {
		return "", err
	}
	// Package managers rewrite the loader's cache whenever a library changes.
	watched := []string{found[0], "/etc/ld.so.cache", zoneinfo, certificates()}
	variables := []string{"LD_LIBRARY_PATH"}
	bin := filepath.Dir(found[0])
	if filepath.Base(bin) == "shims" {
		// A version manager may also choose the next interpreter on PATH.
		watched = append(append(watched, found[1:]...), managerFiles(filepath.Dir(bin))...)
		variables = append(variables, "PYENV_VERSION", "PYENV_DIR", "ASDF_PYTHON_VERSION", "MISE_PYTHON_VERSION")
	}
	if base := venvHome(bin); base != "" {
		watched = append(watched, base)
	}

	var stamp strings.Builder
	for _, name := range watched {
		if info, err := os.Stat(name); err == nil {
			inode := info.Sys().(*syscall.Stat_t).Ino
			fmt.Fprintf(&stamp, "%q %d %d %d\n", name, inode, info.Size(), info.ModTime().UnixNano())
		}
	}
	for _, variable := range variables {
		fmt.Fprintf(&stamp, "%q\n", os.Getenv(variable))
	}
	return stamp.String(), nil
}

// candidates lists the programs that python may mean; the first is the one.
func candidates(python string) ([]string, error) {
	var places []string
	if strings.ContainsRune(python, filepath.Separator) {
		absolute, err := filepath.Abs(python)
		if err != nil {
			return nil, err
		}
		places = []string{absolute}
	} else {
		for _, folder := range filepath.SplitList(capture.SearchPath("PATH")) {
			places = append(places, filepath.Join(folder, cmp.Or(python, "python3")))
		}
	}
	var found []string
	for _, place := range places {
		if info, err := os.Stat(place); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			found = append(found, place)
		}
	}
	if len(found) == 0 && python != "" {
		return nil, fault.New(fault.NotFound, "the configured Python, %s, is not a program on this machine", python).
			WithHint("name an installed interpreter, or unset the setting to use python3 on PATH")
	}
	return found, nil
}

// managerFiles lists what decides where a shim of pyenv, asdf or mise leads.
func managerFiles(root string) []string {
	files := []string{filepath.Join(root, "version")}
	for _, versions := range []string{filepath.Join(root, "versions"), filepath.Join(root, "installs", "python")} {
		entries, _ := os.ReadDir(versions) // each manager has one of the two
		for _, entry := range entries {
			files = append(files, filepath.Join(versions, entry.Name(), "bin", "python3"))
		}
	}
	home := os.Getenv("HOME")
	files = append(files, filepath.Join(home, ".tool-versions"), filepath.Join(home, ".config", "mise", "config.toml"))
	folder, _ := os.Getwd() // a folder that is gone chooses nothing
	for child := ""; folder != child; child, folder = folder, filepath.Dir(folder) {
		for _, name := range []string{".python-version", ".tool-versions", "mise.toml", ".mise.toml"} {
			files = append(files, filepath.Join(folder, name))
		}
	}
	return files
}

// venvHome is the folder of a virtual environment's base interpreter. Its own
// may be a copy, which an upgrade leaves as it was.
func venvHome(bin string) string {
	config, _ := os.ReadFile(filepath.Join(filepath.Dir(bin), "pyvenv.cfg")) // absent outside an environment
	for line := range strings.Lines(string(config)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			return filepath.Join(strings.TrimSpace(value), "python3")
		}
	}
	return ""
}
