package capbroker_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/capbroker/capbroker/"

// rows lists the packages from the top. One imports only from rows below its own,
// and from the internal folders beneath it. A name covers its subfolders.
var rows = [][]string{
	{"cmd", "examples"},
	{"internal/cli"},
	{"internal/httpapi"},
	{"internal/web", "internal/mcp", "internal/rpc", "client"},
	{"broker"},
	{"conformance"},
	{"binder/registry", "binder/vouch"},
	{"binders/pypi", "binders/oci", "binders/wasm", "binders/native", "binders/folder", "binders/binary", "binders/external", "index"},
	{"binder"},
	{"internal/tokens", "internal/events"},
	{"isolation/linux", "isolation/docker", "isolation/kubernetes", "isolation/wasi", "isolation/builtin", "isolation/egress", "receipts/ledger"},
	{"isolation/internal"},
	{"isolation", "receipts"},
	{"internal"},
	{"authority", "workload", "observe"},
	{"fault"},
}

func forTestsOnly(name string) bool {
	return strings.Contains(name+"/", "test/") || slices.Contains([]string{"internal/rig", "bench", "e2e"}, name) ||
		strings.HasPrefix(name, "bench/") || strings.HasPrefix(name, "e2e/")
}

func place(name string) (row int, owner string) {
	row = -1
	for i, names := range rows {
		for _, candidate := range names {
			if strings.HasPrefix(name+"/", candidate+"/") && len(candidate) > len(owner) {
				row, owner = i, candidate
			}
		}
	}
	return row, owner
}

func list(t *testing.T, args ...string) []string {
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestPackagesImportOnlyDownwards(t *testing.T) {
	for _, line := range list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		fields := strings.Fields(line)
		name, ours := strings.CutPrefix(fields[0], module)
		if !ours || forTestsOnly(name) {
			continue
		}
		row, owner := place(name)
		if row < 0 {
			t.Errorf("%s has no row", name)
		}
		for _, imported := range fields[1:] {
			imported, ours := strings.CutPrefix(imported, module)
			theirRow, theirOwner := place(imported)
			if ours && (forTestsOnly(imported) || theirRow <= row && theirOwner != owner) {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
}

func TestBinderAuthorsPullInNoClients(t *testing.T) {
	for _, dependency := range list(t, "-deps", "./binder", "./binder/registry") {
		for _, heavy := range []string{"docker/", "k8s.io", "sigstore", "go-containerregistry"} {
			if strings.Contains(dependency, heavy) {
				t.Errorf("binder depends on %s", dependency)
			}
		}
	}
}
