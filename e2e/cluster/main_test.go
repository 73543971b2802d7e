//go:build cluster

package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/shareddata"
)

// patience is far more than anything takes. No test passes by waiting it out.
const patience = 3 * time.Minute

// registryHost is on the node's own address. busybox is an image there.
var capPath, registryHost, busybox string

func TestMain(m *testing.M) {
	scratch, err := os.MkdirTemp("", "cap-cluster")
	if err != nil {
		log.Fatal(err)
	}
	if err = prepare(scratch); err == nil {
		m.Run()
	}
	if err := errors.Join(err, os.RemoveAll(scratch)); err != nil {
		log.Fatal(err)
	}
}

func prepare(scratch string) (err error) {
	if registryHost, err = lab.ClusterRegistry(); err != nil {
		return err
	}
	if capPath, err = lab.BuildCap(scratch); err != nil {
		return err
	}
	image, err := lab.Busybox()
	if err == nil {
		busybox, err = (&lab.Registry{Host: registryHost}).Push("library/busybox:1.36", image)
	}
	return err
}

var check = errtest.Check

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %.2000q", err, text)
	}
	return value
}

// tool runs a program that must succeed, and returns its trimmed stdout.
func tool(t *testing.T, stdin string, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(stdin)
	stdout, err := lab.Output(cmd)
	check(t, err)
	return stdout
}

// tenant has a namespace that admits only restricted pods, and a new CAP_HOME.
type tenant struct {
	*testing.T
	namespace, home string
}

func newTenant(t *testing.T) tenant {
	t.Parallel()
	created := tool(t, `{"apiVersion": "v1", "kind": "Namespace",
		"metadata": {"generateName": "test-", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`,
		"kubectl", "create", "--filename=-", "--output=jsonpath={.metadata.name}")
	u := tenant{t, created, t.TempDir()}
	u.wait("--for=create", "serviceaccount/default")
	return u
}

func (u tenant) kubectl(args ...string) string {
	u.Helper()
	return u.kubectlWith("", args...)
}

func (u tenant) kubectlWith(stdin string, args ...string) string {
	u.Helper()
	return tool(u.T, stdin, append([]string{"kubectl", "--namespace", u.namespace}, args...)...)
}

func (u tenant) wait(args ...string) {
	u.Helper()
	u.kubectl(append([]string{"wait", "--timeout", patience.String()}, args...)...)
}

func (u tenant) pods() string {
	u.Helper()
	return u.kubectl("get", "pods", "--output=jsonpath={.items[*].metadata.name}")
}

func (u tenant) cap(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), capPath, args...)
	cmd.Env = []string{
		"PATH=/usr/bin:/bin", "HOME=" + u.home, "CAP_HOME=" + u.home, "KUBECONFIG=" + os.Getenv("KUBECONFIG"),
		"CAP_TRUSTED_ROOT=" + shareddata.Path(u, "sigstore/trusted_root.json"), "CAP_INSECURE_REGISTRY=" + registryHost,
		"DOCKER_HOST=unix://" + u.home + "/no-engine",
		"CAP_ISOLATION=kubernetes", "CAP_KUBE_REGISTRY=" + registryHost + "/cap", "CAP_KUBE_NAMESPACE=" + u.namespace,
	}
	return cmd
}

// output requires an exit status.
func (u tenant) output(status int, cmd *exec.Cmd) (stdout, stderr []byte) {
	u.Helper()
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		u.Fatalf("%s: %v, want exit status %d\n%.3000s%.3000s", cmd, err, status, &out, &errs)
	}
	return out.Bytes(), errs.Bytes()
}

func (u tenant) run(status int, args ...string) broker.Result {
	u.Helper()
	stdout, _ := u.output(status, u.cap(append([]string{"run", "--approve", "--output", "json"}, args...)...))
	return decode[broker.Result](u.T, stdout)
}

// shell gives the arguments that run a script in busybox.
func shell(script string, flags ...string) []string {
	return append(flags, "oci:"+busybox, "--", "sh", "-c", script)
}
