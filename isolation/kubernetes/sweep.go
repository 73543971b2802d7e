package kubernetes

import (
	"context"
	"time"

	"github.com/capbroker/capbroker/isolation/kubernetes/internal/cluster"
)

const (
	sweepEvery = time.Minute
	// tidyWithin bounds how long a backlog or a silent server can delay the end of a command.
	tidyWithin = 10 * time.Second
	// abandonedAfter allows for clocks that differ.
	abandonedAfter = 2 * longestStart
)

// sweep deletes what dead brokers left: pods that are over, and those that no node
// ever started. A pod that runs ends by itself.
func (b *Backend) sweep(client *cluster.Client) {
	if last := b.swept.Load(); last != nil && time.Since(*last) < sweepEvery || !b.swept.CompareAndSwap(last, new(time.Now())) {
		return
	}
	b.tidying.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), tidyWithin)
		defer cancel()
		pods, _ := client.NotRunning(ctx, managedBy+"="+manager) // the call itself reports a broken cluster
		for _, pod := range pods {
			if leftOver(&pod, time.Now()) {
				_ = client.Delete(ctx, pod.Metadata.Name)
			}
		}
	})
}

func leftOver(pod *cluster.Pod, now time.Time) bool {
	return pod.Over() || now.Sub(pod.Metadata.CreationTimestamp) > abandonedAfter
}
