package kubernetes

import (
	"context"
	"sync"
	"time"

	"github.com/capbroker/capbroker/isolation/kubernetes/internal/cluster"
)

// follower holds the latest state of one pod.
type follower struct {
	// disrupted ends when the cluster takes the pod away or loses its node.
	disrupted context.Context

	mu  sync.Mutex
	pod *cluster.Pod
	// container is kept from when it ran, as a kubelet may forget its ids.
	container cluster.Container
	err       error
	// changed is closed and replaced at each change.
	changed chan struct{}
}

func follow(ctx context.Context, client *cluster.Client, created *cluster.Pod) *follower {
	disrupted, disrupt := context.WithCancel(context.Background())
	f := &follower{disrupted: disrupted, pod: created, changed: make(chan struct{})}
	go func() {
		for pod, err := range client.Watch(ctx, created) {
			f.update(pod, err)
			if err == nil && disruption(pod) != nil {
				disrupt()
				// What follows are only the effects, and would hide the cause.
				return
			}
		}
	}()
	return f
}

func (f *follower) update(pod *cluster.Pod, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err = err; err == nil {
		f.pod = pod
	}
	if f.container.ContainerID == "" {
		f.container = f.pod.Container()
	}
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *follower) latest() *cluster.Pod {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.pod
}

func (f *follower) started() cluster.Container {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.container
}

// await returns the first state that is wanted or, with an error, the latest.
func (f *follower) await(ctx context.Context, within time.Duration, wanted func(*cluster.Pod) bool) (*cluster.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	for {
		f.mu.Lock()
		pod, err, changed := f.pod, f.err, f.changed
		f.mu.Unlock()
		if err != nil || wanted(pod) {
			return pod, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return pod, ctx.Err()
		}
	}
}
