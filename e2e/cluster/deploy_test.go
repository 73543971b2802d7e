//go:build cluster

package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/client"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

const brokerName = "cap-0.cap.cap.svc"

// deploy applies deploy/, and returns a client that trusts the broker.
func deploy(u tenant) *http.Client {
	archive := os.Getenv("CAP_IMAGE_ARCHIVE")
	if archive == "" {
		u.Fatal("CAP_IMAGE_ARCHIVE is not set: see doc.go")
	}
	tool(u.T, "", "ctr", "--namespace", "k8s.io", "images", "import", "--index-name", "localhost/cap:test", archive)
	check(u.T, os.MkdirAll("/var/lib/cap-volume", 0o755))
	tool(u.T, "", "kubectl", "apply", "--kustomize", "testdata", "--warnings-as-errors")

	cert, key := filepath.Join(u.TempDir(), "cert"), filepath.Join(u.TempDir(), "key")
	tool(u.T, "", "openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", cert,
		"-subj", "/CN=cap", "-addext", "subjectAltName=DNS:"+brokerName)
	u.kubectl("create", "secret", "tls", "cap-tls", "--cert", cert, "--key", key)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(tool(u.T, "", "cat", cert)))
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: brokerName}}}
}

// awaitBroker returns its URL.
func (u tenant) awaitBroker() string {
	u.wait("--for=create", "pod/cap-0")
	u.wait("--for=condition=Ready", "pod/cap-0")
	return u.kubectl("get", "pod", "cap-0", "--output=jsonpath=https://{.status.podIP}:7411")
}

func TestDeploy(t *testing.T) {
	t.Parallel()
	u := tenant{T: t, namespace: "cap"}
	trusting, address := deploy(u), u.awaitBroker()
	inBroker := func(args ...string) string {
		return u.kubectl(append([]string{"exec", "cap-0", "--", "cap"}, args...)...)
	}
	agent := client.Client{URL: address, HTTP: trusting, Token: inBroker("tokens", "create", "bot", "--role", "agent")}
	approver := client.Client{URL: address, HTTP: trusting, Token: inBroker("tokens", "create", "kim", "--role", "approver")}

	call := ops.ExecuteRequest{Target: broker.Target{Locator: "oci:busybox:1.36"}, Args: []string{"cat"}, Stdin: "hello"}
	refused, err := agent.Execute(t.Context(), call)
	if !fault.Is(err, fault.ApprovalRequired) {
		t.Fatal("the first call had the error ", err)
	}
	_, err = approver.Approve(t.Context(), ops.ApproveRequest{ID: refused.Receipt.ID, Standing: true})
	check(t, err)
	result, err := agent.Execute(t.Context(), call)
	check(t, err)
	equal(t, "stdout", result.Stdout, "hello")
	equal(t, "the pod's namespace", decode[map[string]string](t, result.Receipt.UpstreamReceipt)["namespace"], "cap-jobs")

	// The broker's own pod can make no sandbox, so the binder's helpers run in pods too.
	wheel := wheeltest.Wheel{Name: "twice", Files: map[string]string{"twice.py": "def double(n): return 2 * n\n"}}
	u.kubectl("cp", wheel.Write(t), "cap-0:/tmp/")
	equal(t, "the wheel's result", inBroker("run", "pypi:/tmp/"+wheel.Filename(), "--symbol", "double", "--input", "[21]", "--approve"), "42")

	// By now a pod waits for a call like the first.
	result, err = agent.Execute(t.Context(), call)
	for tries := 0; err == nil && result.Receipt.Standby == "" && tries < 20; tries++ {
		result, err = agent.Execute(t.Context(), call)
	}
	check(t, err)
	equal(t, "the standby and its stdout", result.Receipt.Standby+" "+result.Stdout, "prepared hello")

	for _, question := range []string{"create pods --namespace=cap", "get secrets --namespace=cap-jobs", "create pods --subresource=exec --namespace=cap-jobs"} {
		answer, _ := u.output(1, exec.Command("kubectl", strings.Fields("auth can-i --as=system:serviceaccount:cap:cap "+question)...))
		equal(t, question, string(answer), "no\n")
	}

	// The volume keeps the tokens and the log, and a drain leaves no standby.
	u.kubectl("delete", "pod", "cap-0")
	equal(t, "what is left", tenant{T: t, namespace: "cap-jobs"}.pods(), "")
	agent.URL = u.awaitBroker()
	_, err = agent.Receipt(t.Context(), result.Receipt.ID)
	check(t, err)
	inBroker("receipts", "verify")
}
