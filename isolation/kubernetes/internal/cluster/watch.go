package cluster

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// rewatchAfter keeps a server that drops every watch from being flooded.
const rewatchAfter = 250 * time.Millisecond

// Watch yields each later state of a pod, until it is Gone or ctx ends. It outlasts
// dropped connections, and yields an error only if the account may not watch.
func (c *Client) Watch(ctx context.Context, pod *Pod) iter.Seq2[*Pod, error] {
	return func(yield func(*Pod, error) bool) {
		name, version := pod.Metadata.Name, pod.Metadata.ResourceVersion
		last, listening := pod, true
		report := func(next *Pod) bool {
			last, version = next, next.Metadata.ResourceVersion
			listening = yield(next, nil) && !next.Gone
			return listening
		}
		for listening {
			if err := c.follow(ctx, name, version, report); apierrors.IsForbidden(err) {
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
			// The server may have forgotten the pod's own version, but not a list's.
			var now podList
			if c.do(ctx, "read the pod", c.only(name), &now) != nil {
				continue
			}
			if len(now.Items) == 0 {
				now.Items = []Pod{*last}
				now.Items[0].Gone = true
			}
			report(&now.Items[0])
			version = now.Metadata.ResourceVersion
		}
	}
}

func (c *Client) only(name string) *rest.Request {
	return c.pods(c.rest.Get()).Param("fieldSelector", "metadata.name="+name)
}

// follow reports the changes that one connection brings.
func (c *Client) follow(ctx context.Context, name, since string, report func(*Pod) bool) error {
	body, err := c.only(name).Param("watch", "true").Param("resourceVersion", since).Stream(quiet(ctx))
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
