package abilitydir

import (
	"path/filepath"
	"strings"
)

// Anchor makes a locator's relative path start from dir. Other locators keep their meaning.
func Anchor(locator, dir string) string {
	scheme, rest, ok := strings.Cut(strings.TrimSpace(locator), ":")
	if !ok {
		return locator
	}
	scheme = strings.ToLower(scheme)
	first, _, _ := strings.Cut(rest, "/")
	isPath := first == "." || first == ".." || scheme == "folder" || strings.HasSuffix(rest, ".wasm") || strings.HasSuffix(rest, ".whl")
	if isPath && first != "" && first != "~" && !strings.Contains(rest, "://") {
		rest = filepath.Join(dir, rest)
	}
	return scheme + ":" + rest
}
