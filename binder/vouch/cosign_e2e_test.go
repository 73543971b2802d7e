//go:build e2e

package vouch_test

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/provenance/provenancetest"
	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/observe"
)

// TestSignaturesOfTheRealCosign needs cosign 3 and docker-registry.
func TestSignaturesOfTheRealCosign(t *testing.T) {
	imagetest.Home(t)
	// Whatever cosign sent beyond loopback would end here.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("cosign tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	dir, root := t.TempDir(), provenancetest.File(t, sigstore.Root)
	cosign := func(args ...string) {
		cmd := exec.CommandContext(t.Context(), "cosign", args...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "COSIGN_PASSWORD=", "HTTPS_PROXY=" + proxy.URL, "HTTP_PROXY=" + proxy.URL, "TUF_MIRROR=" + proxy.URL}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("cosign %v: %v\n%s", args, err, out)
		}
	}
	sign := func(args ...string) {
		cosign(append(args, "--yes", "--key=cosign.key", "--tlog-upload=false", "--use-signing-config=false", "--trusted-root="+root)...)
	}
	cosign("generate-key-pair")
	write(t, filepath.Join(dir, "predicate.json"), []byte(`{"built":true}`))

	registry, err := lab.StartRegistry(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer registry.Stop()
	push := func(repository string) string {
		name, err := registry.Push(repository+":1", image)
		if err != nil {
			t.Fatal(err)
		}
		return name
	}
	var locators []string
	for repository, args := range map[string][]string{
		"bundle":   {"sign"},
		"attested": {"attest", "--predicate=predicate.json"},
		"sig-tag":  {"sign", "--new-bundle-format=false"},
		"att-tag":  {"attest", "--predicate=predicate.json", "--new-bundle-format=false"},
	} {
		name := push(repository)
		sign(append(args, name)...)
		locators = append(locators, "oci:"+name)
	}
	module := wasmtest.File(t, "tool.wasm", wasmtest.Print("hello").Bytes())
	sign("sign-blob", "--bundle="+module+".sigstore.json", module)

	stranger, owner := newSite(t), newSite(t)
	owner.options.Keys = append(owner.options.Keys, filepath.Join(dir, "cosign.pub"))
	for _, locator := range append(locators, "wasm:"+module) {
		if signers := owner.expect(asks(locator), observe.Verified)[0].Signers; len(signers) != 1 || signers[0].Key == key.Digest {
			t.Errorf("%s: signers %v", locator, signers)
		}
		stranger.expect(asks(locator), observe.Unavailable)
	}
	owner.expect(asks("oci:"+push("unsigned")), observe.Absent)
	write(t, module, wasmtest.Print("swapped").Bytes())
	owner.expect(asks("wasm:"+module), observe.Invalid)
}
