package kubernetes

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/kubernetes/internal/cluster"
)

// The failures that only a cluster has. Each is also a receipt's reason.
const (
	Evicted    fault.Code = "evicted"     // the pod was evicted, preempted or deleted
	NodeLost   fault.Code = "node_lost"   // its node stopped reporting
	PullFailed fault.Code = "pull_failed" // its node could not pull the image
)

// failure is nil unless the pod does not run and never will.
func failure(pod *cluster.Pod) *fault.Error {
	if disrupted := disruption(pod); disrupted != nil {
		return disrupted
	}
	switch state := pod.Container().State; {
	case limitReached(pod) == isolation.OutOfMemory:
		return fault.New(fault.Backend, "the pod ran out of memory before its guest started").WithHint("raise --memory")
	case pod.Over() && pod.Status.Reason != "":
		return unexpected(pod, "the node ended the pod", pod.Status.Cause)
	case state.Terminated != nil:
		return unexpected(pod, fmt.Sprint("the pod's init ended with status ", state.Terminated.ExitCode), state.Terminated.Cause)
	case pod.Over():
		return unexpected(pod, "the pod ended", cluster.Cause{Reason: pod.Status.Phase})
	case state.Waiting != nil:
		return cannotStart(pod, *state.Waiting)
	}
	return nil
}

func cannotStart(pod *cluster.Pod, waiting cluster.Cause) *fault.Error {
	switch waiting.Reason {
	case "", "ContainerCreating", "PodInitializing":
		return nil
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed":
		// The kubelet's own rate limit passes.
		if strings.Contains(waiting.Message, "pull QPS exceeded") {
			return nil
		}
		return fault.New(PullFailed, "the node could not pull the image: %s", words(waiting)).
			WithHint("nodes must reach --kube-registry by that name; for a private one, give the namespace's default service account an imagePullSecret")
	}
	return unexpected(pod, "the pod's container could not be made", waiting)
}

func unexpected(pod *cluster.Pod, what string, why cluster.Cause) *fault.Error {
	return fault.New(fault.Backend, "%s: %s", what, words(why)).WithHint("`kubectl events --for pod/%s` may say more", pod.Metadata.Name)
}

// disruption is nil unless the cluster has taken the pod away, or lost its node.
func disruption(pod *cluster.Pod) *fault.Error {
	const hint = "the call was not retried; make it again if that is safe"
	target := cmp.Or(pod.Condition("DisruptionTarget", "True"), &cluster.Cause{})
	deleted := pod.Gone || !pod.Metadata.DeletionTimestamp.IsZero()
	// The node controller marks a pod unready, which its own kubelet last saw as ready.
	silent := pod.Condition("Ready", "False") != nil && pod.Condition("ContainersReady", "True") != nil && pod.Spec["readinessGates"] == nil
	switch {
	case silent, pod.Status.Reason == "NodeLost", target.Reason == "DeletionByPodGC":
		return fault.New(NodeLost, "the cluster lost contact with the node %q", pod.Spec["nodeName"]).WithHint(hint)
	// A target may yet be spared.
	case target.Reason != "" && (deleted || pod.Over()):
		return fault.New(Evicted, "the pod was evicted: %s", words(*target)).WithHint(hint)
	case pod.Status.Reason == "Evicted":
		return fault.New(Evicted, "the pod was evicted: %s", words(pod.Status.Cause)).WithHint(hint)
	case deleted:
		return fault.New(Evicted, "the pod was deleted").WithHint(hint)
	}
	return nil
}

// limitReached is the limit, if any, for which the init was killed with its guest.
func limitReached(pod *cluster.Pod) isolation.Ending {
	switch ended := pod.Container().State.Terminated; {
	case pod.Status.Reason == "DeadlineExceeded":
		return isolation.TimedOut
	case ended != nil && ended.Reason == "OOMKilled":
		return isolation.OutOfMemory
	}
	return ""
}

func slowStart(pod *cluster.Pod, waited time.Duration) *fault.Error {
	if why := pod.Condition("PodScheduled", "False"); why != nil {
		return fault.New(fault.Backend, "no node took the pod in %s: %s", waited, words(*why)).
			WithHint("lower --memory or --cpus, check --platform, or add nodes; a longer --timeout waits longer")
	}
	why := cmp.Or(pod.Container().State.Waiting, &cluster.Cause{Reason: "Pending"})
	return unexpected(pod, fmt.Sprint("the pod did not start in ", waited), *why)
}

// words bounds what the cluster can put into a receipt.
func words(why cluster.Cause) string {
	return fmt.Sprintf("%.500s", strings.Join(strings.Fields(cmp.Or(why.Message, why.Reason)), " "))
}
