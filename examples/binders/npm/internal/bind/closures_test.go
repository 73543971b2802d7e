//go:build e2e

package bind

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/binder"
)

var closures = flag.Int("closures", 3, "how many lines of testdata/popular.txt to compare")

func output(t *testing.T, argv ...string) string {
	out, err := exec.Command(argv[0], argv[1:]...).Output()
	if err != nil {
		t.Fatalf("%s: %v", argv, err)
	}
	return string(out)
}

func installedByNPM(t *testing.T, spec string) (lines []string) {
	project := t.TempDir()
	output(t, "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", project, spec)
	var lock struct {
		Packages map[string]struct {
			Version  string
			InBundle bool
		}
	}
	text, _ := os.ReadFile(filepath.Join(project, "node_modules", ".package-lock.json"))
	if err := json.Unmarshal(text, &lock); err != nil {
		t.Fatal(err)
	}
	for at, installed := range lock.Packages {
		if !installed.InBundle {
			lines = append(lines, at+"@"+installed.Version)
		}
	}
	return lines
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(all)), func(line string) bool { return slices.Contains(some, line) })
}

// It compares every folder and its version.
func TestClosuresEqualNPM(t *testing.T) {
	list, err := os.ReadFile("testdata/popular.txt")
	if err != nil {
		t.Fatal(err)
	}
	specs := strings.Fields(string(list))
	store := &host{folder: t.TempDir(), platform: output(t, "node", "../node/probe.mjs")}
	for _, spec := range specs[:min(*closures, len(specs))] {
		t.Run(spec, func(t *testing.T) {
			t.Parallel()
			binding, err := (&Binder{Getenv: os.Getenv}).Bind(t.Context(), binder.Request{Locator: "npm:" + spec, Runtime: "binary:node"}, store)
			if err != nil {
				t.Fatal(err)
			}
			var ours []string
			for _, material := range binding.Materials {
				if release, at := parsePURL(material.PURL); release != nil && material.Role != "source" {
					ours = append(ours, at+"@"+release.Version)
				}
			}
			theirs := installedByNPM(t, spec)
			if extra, missing := without(ours, theirs), without(theirs, ours); len(extra)+len(missing) > 0 {
				t.Errorf("only ours: %s\nonly npm's: %s", extra, missing)
			}
			t.Logf("%d folders", len(theirs))
		})
	}
}
