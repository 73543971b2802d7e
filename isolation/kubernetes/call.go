package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/ociclient"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/container"
	"github.com/capbroker/capbroker/isolation/kubernetes/internal/cluster"
	"github.com/capbroker/capbroker/observe"
)

const (
	// explainWithin is how long the cluster has to say why a pod stopped answering.
	explainWithin = 10 * time.Second
	// The kubelet's deadline backs the init's. A call that ends within backstopAfter
	// never pays for setting it, and backstopSlack lets the last output through.
	backstopAfter, backstopSlack = time.Second, 10 * time.Second
)

// call is one job and its pod.
type call struct {
	client       *cluster.Client
	job          *isolation.Job
	image        ociclient.Reference
	runtimeClass string
	startWithin  time.Duration
	asked        *cluster.Pod

	began time.Time
	// admitted says that the guest may have started.
	admitted bool
	*follower
}

func (c *call) run(ctx context.Context) (isolation.Result, error) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	stream, err := c.start(watching)
	if err != nil && ctx.Err() != nil {
		return container.Cancelled(c.job)
	}
	if err != nil {
		return isolation.Result{}, err
	}
	// The stream from a lost node would only hang.
	defer context.AfterFunc(c.disrupted, func() { _ = stream.Close() })()
	defer c.backstopOnAdmission(watching)()

	result, err := container.Run(ctx, stream, c.job, c.options())
	if errors.Is(err, container.ErrLost) && !errors.Is(err, isolation.ErrNotStarted) {
		return c.explainLoss(ctx, result, err, stream.Complaint())
	}
	return result, err
}

// start makes the pod, and attaches once it runs.
func (c *call) start(ctx context.Context) (*cluster.Stream, error) {
	c.began = time.Now()
	// A request that was given up could still make a pod, after the deletion.
	pod, err := c.client.Create(context.WithoutCancel(ctx), c.asked)
	if err != nil {
		return nil, err
	}
	c.follower = follow(ctx, c.client, pod)
	if changed := c.alteration(pod.Spec); changed != "" {
		return nil, fault.New(fault.Backend, "the cluster changed the pod's %s", changed).
			WithHint("exempt pods with the label %s=%s from its mutating webhooks", managedBy, manager)
	}
	pod, err = c.await(ctx, c.startWithin, func(pod *cluster.Pod) bool { return pod.Container().State.Running != nil || failure(pod) != nil })
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, slowStart(pod, c.startWithin)
	}
	if err != nil {
		return nil, err
	}
	if failed := failure(pod); failed != nil {
		return nil, failed
	}
	return c.client.Attach(ctx, pod.Metadata.Name)
}

func (c *call) options() container.Options {
	// Only the node's own kernel is known to hold RLIMIT_NPROC.
	options := container.Options{Logged: true, OwnUser: c.runtimeClass == ""}
	resources, _ := onlyContainer(c.latest().Spec)["resources"].(object)
	if c.runtimeClass != "" && difference("", c.limits(), resources["limits"]) == "" {
		const mechanism = "the pod's limit, as the cluster admitted it"
		options.Vouched = observe.Controls{
			observe.Memory: {Enforced: true, Mechanism: mechanism, Limit: float64(c.job.Limits.MemoryBytes)},
			observe.CPU:    {Enforced: true, Mechanism: mechanism, Limit: c.job.Limits.CPUs},
		}
	}
	return options
}

// backstopOnAdmission brings the pod's deadline, which had to allow for a slow start
// and a long hold, down to the guest's. Admit may rewrite the job, so it is wrapped in place.
func (c *call) backstopOnAdmission(ctx context.Context) (undo func()) {
	admit := c.job.Admit
	c.job.Admit = func() error {
		err := admit()
		if c.admitted = err == nil; c.admitted {
			deadline := seconds(time.Since(c.began) + c.job.Limits.Timeout() + backstopSlack)
			time.AfterFunc(backstopAfter, func() {
				if ctx.Err() == nil {
					_ = c.client.Shorten(ctx, c.asked.Metadata.Name, deadline) // the init's deadline still holds
				}
			})
		}
		return err
	}
	return func() { c.job.Admit = admit }
}

// explainLoss asks the cluster why the init stopped answering.
func (c *call) explainLoss(ctx context.Context, result isolation.Result, loss error, complaint string) (isolation.Result, error) {
	pod, _ := c.await(ctx, explainWithin, func(pod *cluster.Pod) bool { return failure(pod) != nil })
	if ending := limitReached(pod); ending != "" && c.admitted {
		result.Ending, result.ExitCode = ending, container.Killed
		return result, nil
	}
	explained := failure(pod)
	if explained == nil || pod.Container().Succeeded() && !pod.Gone {
		explained = fault.New(fault.Backend, "the connection to the pod broke: %w", loss).
			WithHint("check the API server and the node, and any proxy in front of them")
	}
	if complaint != "" {
		explained.Message += fmt.Sprintf(" (%q)", complaint)
	}
	return result, explained
}

// delete leaves a pod that resists to its deadline, and then to a sweep.
func (c *call) delete() {
	ctx, cancel := context.WithTimeout(context.Background(), tidyWithin)
	defer cancel()
	_ = c.client.Delete(ctx, c.asked.Metadata.Name)
}

// upstream is absent if no pod was made.
func (c *call) upstream() json.RawMessage {
	if c.follower == nil {
		return nil
	}
	pod := c.latest()
	record := map[string]string{}
	node, _ := pod.Spec["nodeName"].(string)
	for name, value := range map[string]string{
		"server": c.client.Server(), "namespace": c.client.Namespace, "pod": pod.Metadata.Name, "podUid": pod.Metadata.UID, "node": node,
		"image": c.image.String(), "imageId": c.started().ImageID, "containerId": c.started().ContainerID, "runtimeClass": c.runtimeClass,
	} {
		if value != "" {
			record[name] = value
		}
	}
	encoded, _ := json.Marshal(record)
	return encoded
}
