//go:build cluster

package cluster

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/kubernetes"
	"github.com/capbroker/capbroker/receipts"
)

// running is a cap whose guest has started.
type running struct {
	tenant
	cmd    *exec.Cmd
	stdin  io.Closer
	stderr bytes.Buffer
	pod    string
}

// start returns when the script has printed "started".
func (u tenant) start(script string, flags ...string) *running {
	u.Helper()
	r := &running{tenant: u, cmd: u.cap(append([]string{"run", "--approve"}, shell(script, flags...)...)...)}
	r.cmd.Stderr = &r.stderr
	stdout, err := r.cmd.StdoutPipe()
	check(u.T, err)
	r.stdin, err = r.cmd.StdinPipe()
	check(u.T, err)
	check(u.T, r.cmd.Start())
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "started\n" {
		u.Fatalf("the guest printed %q, and cap ended with %v: %s", line, r.cmd.Wait(), &r.stderr)
	}
	r.pod = u.pods()
	return r
}

// finish requires an exit status, and returns the receipt.
func (r *running) finish(status int) receipts.Receipt {
	r.Helper()
	if err := r.cmd.Wait(); r.cmd.ProcessState.ExitCode() != status {
		r.Fatalf("%v, want exit status %d: %s", err, status, &r.stderr)
	}
	stdout, _ := r.output(0, r.cap("receipts", "list", "--output", "json"))
	return decode[[]receipts.Receipt](r.T, stdout)[0]
}

const forever = "echo started; busybox sleep inf"

func TestDisruptionsGetTheirStates(t *testing.T) {
	t.Parallel()
	evict := func(r *running) {
		r.kubectlWith(fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, r.pod),
			"create", "--filename=-", "--raw", fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/eviction", r.namespace, r.pod))
	}
	// The only node is shared, so this does what the node controller does to the pods of a silent one.
	loseNode := func(r *running) {
		r.kubectl("patch", "pod", r.pod, "--subresource=status", "--patch", `{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`)
	}
	granted := []string{"--net", "api.example"}
	for name, c := range map[string]struct {
		disrupt func(*running)
		flags   []string
		state   receipts.State
		reason  receipts.Reason
	}{
		"evicted":                {evict, nil, receipts.Failed, receipts.Reason(kubernetes.Evicted)},
		"evicted with a grant":   {evict, granted, receipts.Unknown, receipts.Reason(kubernetes.Evicted)},
		"node lost with a grant": {loseNode, granted, receipts.Unknown, receipts.Reason(kubernetes.NodeLost)},
	} {
		t.Run(name, func(t *testing.T) {
			guest := newTenant(t).start(forever, c.flags...)
			c.disrupt(guest)
			receipt := guest.finish(125)
			equal(t, "the state", receipt.State, c.state)
			equal(t, "the reason", receipt.Reason, c.reason)
			equal(t, "the pod", decode[map[string]string](t, receipt.UpstreamReceipt)["pod"], guest.pod)
			equal(t, "what is left", guest.pods(), "")
		})
	}
}

func TestPodThatIsLostWhileItWaitsIsReplaced(t *testing.T) {
	u := newTenant(t)
	backend, lost, first := u.backend(), make(chan struct{}), ""
	defer backend.Close()
	result, err := backend.Run(t.Context(), &isolation.Job{
		Argv: []string{"/absent"}, Limits: authority.Limits{}.WithDefaults(), Lost: func() { close(lost) },
		Admit: func() error {
			first = u.pods()
			u.kubectl("delete", "pod", first)
			<-lost
			return nil
		},
	})
	equal(t, "a pod looked for the command", fault.Is(err, fault.NoSuchSymbol), true)
	equal(t, "it was the first pod", decode[map[string]string](t, result.Upstream)["pod"] == first, false)
}

func TestFailedPullIsNeverUnknown(t *testing.T) {
	u := newTenant(t)
	private := imagetest.NewRegistry(t)
	private.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasPrefix(r.UserAgent(), "containerd") {
			imagetest.BasicAuth(w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	})
	result := u.run(125, shell("true", "--net", "api.example", "--kube-registry", private.Host+"/cap")...)
	equal(t, "the state", result.State, receipts.Failed)
	equal(t, "the code", result.Error.Code, kubernetes.PullFailed)
	equal(t, "what is left", u.pods(), "")
}

func TestKilledBrokerLeavesNoGuest(t *testing.T) {
	u := newTenant(t)
	guest := u.start(forever, "--timeout", "1h")
	check(t, guest.cmd.Process.Kill())
	_ = guest.cmd.Wait()
	// The init exits with 0 when it is hung up on, and that ends all of its container.
	u.wait("--for=jsonpath={.status.phase}=Succeeded", "pod/"+guest.pod)

	u.run(0, shell("true")...)
	stdout, _ := u.output(0, u.cap("receipts", "list", "--output", "json"))
	var states []string
	for _, receipt := range decode[[]receipts.Receipt](t, stdout) {
		states = append(states, string(receipt.State)+" "+string(receipt.Reason))
	}
	equal(t, "the receipts", strings.Join(states, ", "), "completed , failed interrupted")
	equal(t, "what is left", u.pods(), "")
}

// A frozen broker hangs up on nobody, as one on a machine that has lost its power.
func TestKubeletEndsThePodOfAFrozenBroker(t *testing.T) {
	u := newTenant(t)
	// The call cannot end before its output is read, so the pod is there to be watched.
	guest := u.start("echo started; busybox yes", "--timeout", "5s")
	// The generation counts changes to the spec, of which the only one is the deadline's.
	u.wait("--for=jsonpath={.metadata.generation}=2", "pod/"+guest.pod)
	check(t, guest.cmd.Process.Signal(syscall.SIGSTOP))
	u.wait("--for=jsonpath={.status.reason}=DeadlineExceeded", "pod/"+guest.pod)
	check(t, guest.cmd.Process.Kill())
	_ = guest.cmd.Wait()
}
