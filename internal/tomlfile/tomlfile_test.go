package tomlfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTypesetCharactersAreNamed(t *testing.T) {
	for saved, want := range map[string]string{
		"\ntimeout =\u00a0'9s'": ":2: it is not TOML, and has the character U+00A0",
		"timeout = “9s”":        ":1: it is not TOML, and has the character U+201C",
		"# “a”\ntimeout = 9s":   ":2: toml:",
	} {
		path := filepath.Join(t.TempDir(), "config.toml")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := Read(path, new(map[string]any)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", saved, err)
		}
	}
}
