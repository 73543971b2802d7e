package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/fetch"
)

func kubernetesCases() []benchCase {
	return []benchCase{{
		name: "on-kubernetes", what: "Warm `cap run --isolation kubernetes` of busybox `echo`", peer: "a bare pod, through the API",
		target: 1.2, turns: 21, want: greeting, needsCluster: true,
		sides: func(s *stage) (side, side) {
			s.env = append(s.env, "KUBECONFIG="+os.Getenv("KUBECONFIG"))
			ours := s.command(s.cap, "run", "oci:"+s.busybox(), "--isolation", "kubernetes", "--kube-registry", s.registry.Host+"/cap",
				"--approve", "--", "echo", greeting)
			return ours.after(staggered()), s.barePodEcho().after(staggered())
		},
	}}
}

// rowFromCluster runs one case in another process, as the cluster has no way out to
// the network that other cases need.
func (s *stage) rowFromCluster(c benchCase) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	table, err := lab.Output(exec.CommandContext(s.ctx, lab.Source(".ci/with-kubernetes"), self, "-runs", fmt.Sprint(c.turns), "^"+c.name+"$"))
	return strings.TrimPrefix(table, tableHead), err
}

// staggered lets the last pod be torn down, and spreads the starts evenly over the
// second in which the kubelet looks at its containers once.
func staggered() func() error {
	phase := 0.0
	return func() error {
		_, phase = math.Modf(phase + math.Phi)
		time.Sleep(time.Duration((1 + phase) * float64(time.Second)))
		return nil
	}
}

// barePodEcho is the least that a client can do: it makes a pod with only an image
// and a command, reads its log once the container has ended, and deletes it.
func (s *stage) barePodEcho() side {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if !s.check(err) {
		return side{}
	}
	client, err := rest.HTTPClientFor(config)
	s.check(err)
	send := func(method, path, body string, read func(io.Reader) error) error {
		req, err := http.NewRequestWithContext(s.ctx, method, config.Host+"/api/v1/namespaces/default/pods"+path, strings.NewReader(body))
		if err != nil {
			return err
		}
		resp, err := fetch.Do(client, req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		return read(resp.Body)
	}
	image := s.busybox()
	return side{run: func() (string, error) {
		name, log := "bare-"+strings.ToLower(rand.Text()), new(strings.Builder)
		pod := fmt.Sprintf(`{"metadata": {"name": %q}, "spec": {"restartPolicy": "Never", "containers": [{"name": "echo", "image": %q, "command": ["echo", %q]}]}}`,
			name, image, greeting)
		err := errors.Join(
			send(http.MethodPost, "", pod, copyTo(io.Discard)),
			send(http.MethodGet, "?watch=true&timeoutSeconds=60&fieldSelector=metadata.name="+name, "", untilTerminated),
			send(http.MethodGet, "/"+name+"/log", "", copyTo(log)),
			send(http.MethodDelete, "/"+name+"?gracePeriodSeconds=0", "", copyTo(io.Discard)),
		)
		return strings.TrimSpace(log.String()), err
	}}
}

func copyTo(to io.Writer) func(io.Reader) error {
	return func(from io.Reader) error {
		_, err := io.Copy(to, from)
		return err
	}
}

func untilTerminated(watch io.Reader) error {
	for events := json.NewDecoder(watch); ; {
		var event struct {
			Object struct {
				Status struct {
					ContainerStatuses []struct{ State struct{ Terminated any } }
				}
			}
		}
		err := events.Decode(&event)
		if containers := event.Object.Status.ContainerStatuses; err != nil || len(containers) > 0 && containers[0].State.Terminated != nil {
			return err
		}
	}
}
