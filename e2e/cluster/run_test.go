//go:build cluster

package cluster

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/isolation/kubernetes"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

func (u tenant) backend() *kubernetes.Backend {
	return kubernetes.New(kubernetes.Options{
		Home: u.home, Registry: registryHost + "/cap", InsecureRegistries: []string{registryHost}, Namespace: u.namespace,
	})
}

func TestConformance(t *testing.T) {
	u := newTenant(t)
	backend := u.backend()
	subject := registry.Backend{Name: "kubernetes", Kind: workload.Linux, Backend: backend}
	conformance.RunBackend(t.Context(), subject, conformance.BackendOptions{Home: u.home}).Test(t)
	check(t, backend.Close())
	equal(t, "what is left", u.pods(), "")
}

func TestDigestsAreTheNativeBackends(t *testing.T) {
	wheel := wheeltest.Wheel{Name: "twice", Files: map[string]string{"twice.py": "def double(n): return 2 * n\n"}}
	t.Parallel()
	for name, args := range map[string][]string{
		"wheel": {"pypi:" + wheel.Write(t), "--symbol", "double", "--input", `["é"]`},
		"image": shell("busybox sha256sum /bin/busybox; busybox hostname; busybox env | busybox sort"),
	} {
		t.Run(name, func(t *testing.T) {
			u := newTenant(t)
			native, pod := u.run(0, append([]string{"--isolation", "linux"}, args...)...).Receipt, u.run(0, args...).Receipt
			equal(t, "the backends", native.Isolation+" "+pod.Isolation, "linux kubernetes")
			check(t, pod.OutputDigest.Validate())
			equal(t, "the output digest", pod.OutputDigest, native.OutputDigest)
			equal(t, "the binding digest", pod.BindingDigest, native.BindingDigest)
		})
	}
}

func TestStreamsAreExactAndApart(t *testing.T) {
	u := newTenant(t)
	sent := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	cmd := u.cap(append([]string{"run", "--approve"}, shell(`busybox tee /tmp/copy; busybox head -c 70000 /tmp/copy >&2; exit 3`)...)...)
	cmd.Stdin = bytes.NewReader(sent)
	stdout, stderr := u.output(3, cmd)
	equal(t, "stdout is stdin", bytes.Equal(stdout, sent), true)
	equal(t, "stderr starts with its part", bytes.HasPrefix(stderr, sent[:70000]), true)
	equal(t, "what is left", u.pods(), "")
}

func TestReceiptNamesThePodAndTheClusterLearnsNoPayload(t *testing.T) {
	const secret = "only-for-the-guest"
	u := newTenant(t)
	guest := u.start(`echo "$WORD" >&2; echo started; cat`, "--env", "WORD="+secret)
	spec, logs := u.kubectl("get", "pod", guest.pod, "--output=json"), u.kubectl("logs", guest.pod)
	equal(t, "the node keeps a log", logs != "", true)
	equal(t, "the spec or the log has a payload", strings.Contains(spec+logs, secret) || strings.Contains(spec+logs, "started\n"), false)
	equal(t, "the pod has a token", strings.Contains(spec, "serviceAccountToken"), false)
	want := u.kubectl("get", "pod", guest.pod, "--output=jsonpath={.metadata.name} {.metadata.uid} {.spec.nodeName} {.status.containerStatuses[0].imageID}")

	check(t, guest.stdin.Close())
	upstream := decode[map[string]string](t, guest.finish(0).UpstreamReceipt)
	equal(t, "the upstream receipt", strings.Join([]string{upstream["pod"], upstream["podUid"], upstream["node"], upstream["imageId"]}, " "), want)
}

// This cluster enforces no NetworkPolicy, so a plain pod does reach the listener.
func TestGuestReachesLessThanAPlainPod(t *testing.T) {
	u := newTenant(t)
	node, _, _ := net.SplitHostPort(registryHost)
	listener, err := net.Listen("tcp", node+":0")
	check(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, "reached")
			_ = conn.Close()
		}
	}()
	dial := "busybox nc -w 2 " + strings.Replace(listener.Addr().String(), ":", " ", 1)

	plain := tenant{T: t, namespace: "default"}
	plain.kubectl("run", u.namespace, "--restart=Never", "--image", busybox, "--", "sh", "-c", "busybox sleep 1 | "+dial)
	equal(t, "what the guest heard", u.run(1, shell("busybox sleep 1 | "+dial)...).Stdout, "")
	plain.wait("--for=jsonpath={.status.phase}=Succeeded", "pod/"+u.namespace)
	equal(t, "what a plain pod heard", plain.kubectl("logs", u.namespace), "reached")
}

func TestRuntimeClass(t *testing.T) {
	u := newTenant(t)
	args := shell("echo hello", "--kube-runtime-class", u.namespace)
	refused := u.run(125, args...)
	equal(t, "the hint for a missing class", strings.Contains(refused.Error.Hint, "--kube-runtime-class"), true)

	u.kubectlWith(`{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "runc", "metadata": {"name": "`+u.namespace+`"}}`,
		"create", "--filename=-")
	guest := u.start("echo started; cat", "--kube-runtime-class", u.namespace)
	equal(t, "the pod's class", u.kubectl("get", "pod", guest.pod, "--output=jsonpath={.spec.runtimeClassName}"), u.namespace)
	check(t, guest.stdin.Close())
	equal(t, "a process limit is claimed", guest.finish(0).Controls[observe.Pids].Enforced, false)
}

func TestPlanAndTargetsLeaveNoPod(t *testing.T) {
	u := newTenant(t)
	u.output(0, u.cap(append([]string{"plan", "--approve"}, shell("echo hello")...)...))
	stdout, _ := u.output(0, u.cap("targets", "--output", "json"))
	features := map[string]map[observe.ControlName]bool{}
	for _, target := range decode[[]broker.ExecutionTarget](t, stdout) {
		features[target.Name] = target.Features
	}
	for _, name := range observe.ControlNames() {
		equal(t, string(name), features["kubernetes"][name], true)
	}
	equal(t, "what is left", u.pods(), "")
}

func TestMissingNamespaceAndRoleNameTheirFixes(t *testing.T) {
	u := newTenant(t)
	absent := u.run(125, shell("true", "--kube-namespace", "absent")...)
	equal(t, "the hint for a missing namespace", strings.Contains(absent.Error.Hint, "--kube-namespace"), true)

	kubeconfig := u.home + "/kubeconfig"
	tool(t, u.kubectl("config", "view"), "tee", kubeconfig)
	u.output(0, exec.Command("kubectl", "--kubeconfig", kubeconfig, "config", "set", "users.admin.act-as", "nobody"))
	cmd := u.cap(append([]string{"run", "--approve", "--output", "json"}, shell("true")...)...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+kubeconfig)
	stdout, _ := u.output(125, cmd)
	refused := decode[broker.Result](t, stdout)
	equal(t, "the code", refused.Error.Code, fault.Backend)
	equal(t, "the hint for a missing role", strings.Contains(refused.Error.Hint, "deploy/jobs.yaml"), true)
}
