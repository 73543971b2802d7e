package kubernetes

import (
	"crypto/rand"
	"fmt"
	"maps"
	"math"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/capbroker/capbroker/isolation/internal/image"
	"github.com/capbroker/capbroker/isolation/kubernetes/internal/cluster"
)

const (
	managedBy, manager = "app.kubernetes.io/managed-by", "cap"

	// A pod has as long to start as its guest has to run, within these bounds.
	shortestStart, longestStart = time.Minute, 10 * time.Minute
	// longestHold is more than any standby waits for its call.
	longestHold = 10 * time.Minute

	// Users are drawn from far above those of any host, so that RLIMIT_NPROC, which
	// counts by user, counts one pod. Kubernetes has no other limit of processes for one pod.
	firstUser, users = 1_500_000_000, 600_000_000
)

// object is JSON as it is decoded, so its numbers are float64.
type object = map[string]any

// manifest meets the restricted Pod Security profile.
func (c *call) manifest(scratch []string) *cluster.Pod {
	limits, user := c.job.Limits, float64(firstUser+mathrand.IntN(users))
	var volumes, mounts []any
	for n, path := range slices.Compact(slices.Sorted(slices.Values(scratch))) {
		name := fmt.Sprint("scratch-", n)
		volumes = append(volumes, object{"name": name, "emptyDir": object{"medium": "Memory", "sizeLimit": bytes(limits.ScratchBytes)}})
		mounts = append(mounts, object{"name": name, "mountPath": path})
	}
	spec := object{
		"restartPolicy":                 "Never",
		"activeDeadlineSeconds":         float64(seconds(c.startWithin + longestHold + limits.Timeout())),
		"terminationGracePeriodSeconds": 0.0,
		"nodeSelector":                  object{"kubernetes.io/os": "linux", "kubernetes.io/arch": architecture(c.job)},

		// The guest learns nothing of the cluster.
		"automountServiceAccountToken": false,
		"enableServiceLinks":           false,
		"hostname":                     "cap",
		"dnsPolicy":                    "None",
		"dnsConfig":                    object{"nameservers": []any{"127.0.0.1"}},

		"securityContext": object{
			"runAsNonRoot": true, "runAsUser": user, "runAsGroup": user, "seccompProfile": object{"type": "RuntimeDefault"},
		},
		"volumes": volumes,
		"containers": []any{object{
			"name": "guest", "image": c.image.String(), "stdin": true, "stdinOnce": true, "volumeMounts": mounts,
			// The kubelet mounts a writable file of the node here, so it is where the guest cannot reach.
			"terminationMessagePath": image.SealedFolder + "/termination-log",
			"securityContext": object{
				"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": object{"drop": []any{"ALL"}},
			},
			"resources": object{
				"limits": c.limits(),
				// Most calls are short and mostly wait, and CPU, unlike memory, can be shared.
				"requests": object{"memory": bytes(limits.MemoryBytes), "cpu": cpus(limits.CPUs / 20)},
			},
		}},
	}
	if c.runtimeClass != "" {
		spec["runtimeClassName"] = c.runtimeClass
	}
	return &cluster.Pod{Spec: spec, Metadata: cluster.Metadata{
		Name: "cap-" + strings.ToLower(rand.Text()[:16]),
		// A mesh would put a proxy on the pod's loopback, which the guest can reach.
		Labels:      map[string]string{managedBy: manager, "sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "none"},
		Annotations: map[string]string{"linkerd.io/inject": "disabled"},
	}}
}

func (c *call) limits() object {
	return object{"memory": bytes(c.job.Limits.MemoryBytes), "cpu": cpus(c.job.Limits.CPUs)}
}

func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

// bytes and cpus spell a quantity as the API server does, so that it reads back the same.
func bytes(n int64) string {
	return new(resource.MustParse(resource.NewQuantity(n, resource.BinarySI).String())).String()
}

func cpus(n float64) string {
	return resource.NewMilliQuantity(max(1, int64(math.Round(n*1000))), resource.DecimalSI).String()
}

// alteration names a part of the spec that the cluster changed in a way that could
// weaken the sandbox or run other bytes. Defaults, placement and mirrors are its own business.
func (c *call) alteration(admitted object) string {
	if changed := difference("spec", c.asked.Spec, admitted); changed != "" {
		return changed
	}
	if name, _ := onlyContainer(admitted)["image"].(string); !strings.HasSuffix(name, "@"+c.image.Digest.String()) {
		return "spec.containers[0].image"
	}
	isSet := func(value any) bool { return value != nil && value != false }
	for _, field := range []string{"hostNetwork", "hostPID", "hostIPC", "shareProcessNamespace", "initContainers"} {
		if isSet(admitted[field]) {
			return "spec." + field
		}
	}
	// Each of these would run something besides the init, and outside its filter.
	for _, field := range []string{"command", "args", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe"} {
		if isSet(onlyContainer(admitted)[field]) {
			return "spec.containers[0]." + field
		}
	}
	return ""
}

// onlyContainer is for a spec in which difference found nothing.
func onlyContainer(spec object) object { return spec["containers"].([]any)[0].(object) }

// difference names the first part of want that got lacks. An object may gain
// fields, but a list may not gain items.
func difference(path string, want, got any) string {
	switch want := want.(type) {
	case object:
		fields, isObject := got.(object)
		if !isObject {
			return path
		}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			// The init sees the limits that hold, and an image is its digest.
			if name == "resources" || name == "image" {
				continue
			}
			if found := difference(path+"."+name, want[name], fields[name]); found != "" {
				return found
			}
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			return path
		}
		for i := range want {
			if found := difference(fmt.Sprintf("%s[%d]", path, i), want[i], items[i]); found != "" {
				return found
			}
		}
	default:
		if want != got {
			return path
		}
	}
	return ""
}
