//go:build e2e

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/capbroker/capbroker/e2e/lab"
)

// importDebian makes an image of a minimal Debian with Python and CA roots.
var importDebian = sync.OnceValues(func() (string, error) {
	if os.Getenv("DOCKER_HOST") == "" {
		return "", errors.New("DOCKER_HOST is not set: run the tests under .ci/with-docker")
	}
	return lab.Output(exec.Command("bash", "testdata/import-debian.sh", filepath.Join(scratch, "debian"), imageLabel()))
})

// imageLabel marks the images of this run, which all descend from importDebian's.
func imageLabel() string { return "cap-e2e=" + filepath.Base(scratch) }

func removeImages() {
	if exists(scratch, "debian") {
		_ = exec.Command("docker", "image", "prune", "--all", "--force", "--filter", "label="+imageLabel()).Run()
	}
}

// buildOnDebian builds a Dockerfile that takes the argument BASE, and returns the image's id.
func buildOnDebian(t *testing.T, dockerfile, context string) string {
	t.Helper()
	return dockerBuild(t, "--network=none", "--build-arg", "BASE="+debian(t), "--file", dockerfile, context)
}

func debian(t *testing.T) string {
	t.Helper()
	image, err := importDebian()
	check(t, err)
	return image
}

func dockerBuild(t *testing.T, args ...string) string {
	t.Helper()
	idFile := filepath.Join(t.TempDir(), "id")
	tool(t, "docker", append([]string{"build", "--force-rm", "--iidfile", idFile}, args...)...)
	id, err := os.ReadFile(idFile)
	check(t, err)
	return string(id)
}

func sortedLines(text string) []string {
	return slices.Sorted(strings.SplitSeq(strings.TrimSpace(text), "\n"))
}

func TestDebianImageHasDockersFileTree(t *testing.T) {
	t.Parallel()
	reference := startRegistry(t).Host + "/debian:layered"
	tool(t, "docker", "tag", buildOnDebian(t, "testdata/layers.Dockerfile", t.TempDir()), reference)
	tool(t, "docker", "push", reference)
	script, err := os.ReadFile("testdata/tree.sh")
	check(t, err)

	want := sortedLines(tool(t, "docker", "run", "--rm", "--network=none", reference, "sh", "-c", string(script)))
	fifo := slices.Index(want, "/srv/pipe p 644 ")
	if len(want) < 5000 || fifo < 0 {
		t.Fatalf("the %d lines from Docker are not the image's tree", len(want))
	}
	// The one difference, as docs/store.md says: a FIFO would join the guests that share a root.
	want = slices.Delete(want, fifo, fifo+1)
	asEachAccount(t, func(t *testing.T, account string) {
		got := newUser(t, account).cap(0, "run", "oci:"+reference, "--approve", "--", "sh", "-c", string(script))
		if diff := cmp.Diff(want, sortedLines(got)); diff != "" {
			t.Errorf("-Docker +cap:\n%s", diff)
		}
	})
}
