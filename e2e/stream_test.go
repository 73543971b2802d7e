//go:build e2e

package e2e

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/receipts"
)

func TestMemoryStaysFlatWhileAGigabytePassesThrough(t *testing.T) {
	t.Parallel()
	const size, mostResident = 1 << 30, 60e6
	image, _ := pushBusybox(t, startRegistry(t))
	for name, locator := range map[string]string{"image": image, "module": "wasm:" + modulePath} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, root)
			sent, received := digest.SHA256.Digester(), digest.SHA256.Digester()
			var stderr strings.Builder
			// The rusage of a child of this process would start from this process's own peak.
			cmd := u.command("time", "--format", "%M", "--output", "peak", capPath, "run", locator, "--approve", "--timeout", "10m", "--", "cat")
			cmd.Stdin = io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), size), sent.Hash())
			cmd.Stdout, cmd.Stderr = received.Hash(), &stderr
			if err := cmd.Run(); err != nil {
				t.Fatalf("%v: %s", err, &stderr)
			}

			equal(t, "the output", received.Digest(), sent.Digest())
			receipt := query[[]receipts.Receipt](u, 0, "receipts", "list")[0]
			equal(t, "the receipt's input", receipt.InputDigest, sent.Digest())
			equal(t, "the receipt's output", receipt.OutputDigest, sent.Digest())
			equal(t, "the receipt's size", receipt.Streams["stdout"].Size, size)

			peak, err := os.ReadFile(filepath.Join(u.dir, "peak"))
			check(t, err)
			kibibytes, err := strconv.Atoi(strings.TrimSpace(string(peak)))
			check(t, err)
			if t.Logf("peak resident memory: %d KiB", kibibytes); kibibytes<<10 >= mostResident {
				t.Errorf("that is not under %v MB", mostResident/1e6)
			}
		})
	}
}
