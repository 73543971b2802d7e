package cluster

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// rewatchAfter keeps a server that drops every watch from being flooded.
const rewatchAfter = 250 * time.Millisecond

// Watch yields each later state of a pod, until it is Gone or ctx ends. It outlasts
// dropped connections, and yields an error only if the account may not watch.
func (c *Client) Watch(ctx context.Context, pod *Pod) iter.Seq2[*Pod, error] {
	return func(yield func(*Pod, error) bool) {
		last, listening := pod, true
		report := func(next *Pod) bool {
			last = next
			listening = yield(next, nil) && !next.Gone
			return listening
		}
		for listening {
			if err := c.follow(ctx, last.Metadata, report); apierrors.IsForbidden(err) {
				yield(nil, c.explain("watch the pod", err))
				return
			}
			if !listening {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(rewatchAfter):
			}
			// The server may have forgotten the changes since the last one seen.
			var now Pod
			switch err := c.do(ctx, "read the pod", c.pods(c.rest.Get()).Name(pod.Metadata.Name), &now); {
			case apierrors.IsNotFound(err):
				now = *last
				now.Gone = true
				report(&now)
			case err == nil:
				report(&now)
			}
		}
	}
}

// follow reports the changes that one connection brings.
func (c *Client) follow(ctx context.Context, since Metadata, report func(*Pod) bool) error {
	body, err := c.pods(c.rest.Get()).Param("watch", "true").Param("fieldSelector", "metadata.name="+since.Name).
		Param("resourceVersion", since.ResourceVersion).Stream(quiet(ctx))
	if err != nil {
		return err
	}
	defer body.Close()
	for events := json.NewDecoder(body); ; {
		var event struct {
			Type   string
			Object Pod
		}
		if err := events.Decode(&event); err != nil || event.Type == "ERROR" {
			return err
		}
		event.Object.Gone = event.Type == "DELETED"
		if !report(&event.Object) {
			return nil
		}
	}
}
