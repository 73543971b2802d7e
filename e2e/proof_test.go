//go:build e2e

package e2e

import (
	"encoding/base64"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/receipts"
)

func (u *user) save(name, content string) {
	check(u.t, os.WriteFile(filepath.Join(u.dir, name), []byte(content), 0o644))
}

func TestCosignVerifiesAnAttestationOffline(t *testing.T) {
	t.Parallel()
	u := newUser(t, root)
	receipt := u.run(0, "wasm:"+modulePath, "--", "echo", "hello").Receipt
	u.save("retired.pem", u.cap(0, "receipts", "key", "--pem"))
	u.cap(0, "receipts", "rotate-key")
	u.save("cosign.pub", u.cap(0, "receipts", "key", "--pem"))
	attestation := u.cap(0, "receipts", "export", receipt.ID)
	u.save("receipt.json", attestation)

	payload := decode[struct{ Payload []byte }](t, attestation).Payload
	edited := strings.Replace(string(payload), `"state":"completed"`, `"state":"cancelled"`, 1)
	u.save("edited.json", strings.Replace(attestation, base64.StdEncoding.EncodeToString(payload), base64.StdEncoding.EncodeToString([]byte(edited)), 1))

	cosign := func(status int, key, envelope string, subject ...string) {
		t.Helper()
		// In a network namespace of its own, it has no route to anywhere.
		cmd := exec.CommandContext(t.Context(), "unshare", append([]string{
			"--net", "cosign", "verify-blob-attestation", "--key", key, "--signature", envelope,
			"--type", receipts.PredicateType, "--insecure-ignore-tlog",
		}, subject...)...)
		cmd.Dir, cmd.Env = u.dir, []string{"HOME=" + u.dir, "PATH=" + os.Getenv("PATH")}
		expect(t, status, cmd)
	}
	_, sum, _ := strings.Cut(receipt.ImmutableArtifact, "@sha256:")
	cosign(0, "cosign.pub", "receipt.json", modulePath)
	cosign(0, "cosign.pub", "receipt.json", "--digest", sum, "--digestAlg", "sha256")
	cosign(1, "cosign.pub", "receipt.json", "cosign.pub")
	cosign(1, "cosign.pub", "edited.json", modulePath)
	cosign(1, "retired.pem", "receipt.json", modulePath)
	u.cap(0, "receipts", "verify", "receipt.json", "--key", "retired.pem")
	u.cap(1, "receipts", "verify", "edited.json", "--key", "cosign.pub")
}

func TestAServerOutlivesRotationsThatAreKilled(t *testing.T) {
	t.Parallel()
	h, random := newServedHome(t), rand.New(rand.NewPCG(7, 7))
	first := h.cap(0, "receipts", "key")
	started := time.Now()
	h.cap(0, "receipts", "rotate-key")
	whole := time.Since(started)

	var ids []string
	for range 40 {
		rotation := exec.CommandContext(t.Context(), capPath, "receipts", "rotate-key")
		rotation.Dir, rotation.Env = h.dir, h.env
		check(t, rotation.Start())
		time.Sleep(time.Duration(random.Int64N(int64(whole))))
		_, _ = rotation.Process.Kill(), rotation.Wait() // it may have finished

		var request ops.ExecuteRequest
		request.Locator, request.Args = h.module, []string{"echo", "hello"}
		result, err := h.bot.Execute(t.Context(), request)
		check(t, err)
		ids = append(ids, result.Receipt.ID)
	}
	h.cap(0, "receipts", "export", "--out", "log.bundle")
	for _, key := range []string{first, h.cap(0, "receipts", "key")} {
		h.cap(0, "receipts", "verify", "--key", key)
		h.cap(0, "receipts", "verify", "log.bundle", "--key", key)
	}
	listed := h.cap(0, "receipts", "export", "--format", "csv")
	for _, id := range ids {
		contains(t, "the export", listed, id)
	}
	t.Logf("%d of the 40 rotations took effect", len(query[[]object](h.user, 0, "receipts", "key", "--all"))-2)
}
