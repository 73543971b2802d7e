package kubernetes

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/kubernetes/internal/cluster"
)

func podWith(t *testing.T, status string) *cluster.Pod {
	t.Helper()
	var pod cluster.Pod
	if err := json.Unmarshal([]byte(`{"status": {`+status+`}}`), &pod); err != nil {
		t.Fatal(err)
	}
	return &pod
}

func state(text string) string { return `"containerStatuses": [{"state": {` + text + `}}]` }

func TestFailures(t *testing.T) {
	const target = `"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]`
	for status, want := range map[string]fault.Code{
		`"phase": "Pending"`:                                "",
		state(`"running": {}`):                              "",
		state(`"waiting": {"reason": "ContainerCreating"}`): "",
		state(`"waiting": {"reason": "ErrImagePull", "message": "pull QPS exceeded"}`): "",
		state(`"waiting": {"reason": "ImagePullBackOff"}`):                             PullFailed,
		state(`"waiting": {"reason": "CreateContainerError"}`):                         fault.Backend,
		state(`"terminated": {"reason": "StartError", "exitCode": 128}`):               fault.Backend,
		`"phase": "Failed", "reason": "OutOfmemory"`:                                   fault.Backend,
		`"phase": "Failed"`:                      fault.Backend,
		`"phase": "Failed", "reason": "Evicted"`: Evicted,
		`"phase": "Running", ` + target:          "",
		`"phase": "Failed", ` + target:           Evicted,
		`"phase": "Failed", ` + strings.Replace(target, "PreemptionByScheduler", "DeletionByPodGC", 1):         NodeLost,
		`"conditions": [{"type": "Ready", "status": "False"}, {"type": "ContainersReady", "status": "False"}]`: "",
		`"conditions": [{"type": "Ready", "status": "False"}, {"type": "ContainersReady", "status": "True"}]`:  NodeLost,
	} {
		var got fault.Code
		if failed := failure(podWith(t, status)); failed != nil {
			got = failed.Code
		}
		if got != want {
			t.Errorf("%s is %q, want %q", status, got, want)
		}
	}
}

// Under cgroup v2 the kernel kills the init along with its guest.
func TestLimitsThatEndTheInit(t *testing.T) {
	for status, want := range map[string]isolation.Ending{
		state(`"terminated": {"reason": "OOMKilled", "exitCode": 137}`): isolation.OutOfMemory,
		state(`"terminated": {"reason": "Error", "exitCode": 137}`):     "",
		`"phase": "Failed", "reason": "DeadlineExceeded"`:               isolation.TimedOut,
	} {
		if got := limitReached(podWith(t, status)); got != want {
			t.Errorf("%s is %q, want %q", status, got, want)
		}
	}
}

func TestSlowStartQuotesTheSchedulerOnOneLine(t *testing.T) {
	pod := podWith(t, `"conditions": [{"type": "PodScheduled", "status": "False", "message": "0/3 nodes:\nInsufficient memory"}]`)
	if got, want := slowStart(pod, time.Minute).Message, "no node took the pod in 1m0s: 0/3 nodes: Insufficient memory"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSweepSparesAPodThatMayStillStart(t *testing.T) {
	pod := podWith(t, `"phase": "Pending"`)
	made := pod.Metadata.CreationTimestamp
	if leftOver(pod, made.Add(longestStart)) || !leftOver(pod, made.Add(time.Hour)) {
		t.Error("a pending pod is left over only when its broker must have given up")
	}
}
