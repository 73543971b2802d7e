//go:build e2e

package docker_test

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/docker"
	"github.com/capbroker/capbroker/workload"
)

func shellJob(t *testing.T, script string) *isolation.Job {
	root := t.TempDir()
	busybox, err := os.ReadFile(lab.BusyboxPath)
	if err = errors.Join(err, os.WriteFile(filepath.Join(root, "busybox"), busybox, 0o755)); err != nil {
		t.Fatal(err)
	}
	return &isolation.Job{Root: root, Argv: []string{"/busybox", "sh", "-c", script}, Limits: authority.Limits{}.WithDefaults(), Admit: func() error { return nil }}
}

func TestAPreloadedGuestStartsBeforeItsCall(t *testing.T) {
	t.Parallel()
	backend := newBackend(t, docker.Options{Home: rig.TempDir(t)}, nil)
	preloaded := func(script string) *isolation.Job {
		job := shellJob(t, script)
		job.Workload.Convention, job.Preload, job.Lost = workload.Call, time.Minute, func() {}
		return job
	}

	var stdout, reply strings.Builder
	job := preloaded("echo early; cat <&3 >&4")
	job.Admit = func() error {
		job.Input, job.Stdout, job.Reply = []byte("input"), &stdout, &reply
		return nil
	}
	if _, err := backend.Run(t.Context(), job); err != nil || stdout.String()+reply.String() != "early\ninput" {
		t.Errorf("got %q, %q, %v", &stdout, &reply, err)
	}

	job, lost := preloaded("exit 3"), make(chan error, 1)
	job.Lost, job.Admit = func() { lost <- io.EOF }, func() error { return <-lost }
	if _, err := backend.Run(t.Context(), job); !errors.Is(err, io.EOF) {
		t.Errorf("a guest that ended early gave %v", err)
	}
}

// Go dies if it needs a thread and cannot have one.
func TestTheInitOutlastsAThrottledGuestThatTakesEveryProcess(t *testing.T) {
	t.Parallel()
	job := shellJob(t, `for i in $(seq 20); do nc 127.0.0.1 3128 </dev/zero >&2 & done
		(while :; do sleep 60 & done) & exec cat /dev/zero`)
	job.Limits.CPUs, job.Limits.Pids, job.Limits.TimeoutMillis = 0.3, 30, 3000
	job.Proxy = func(listener net.Listener) {
		var echoes sync.WaitGroup
		defer echoes.Wait()
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			defer conn.Close()
			echoes.Go(func() { _, _ = io.Copy(conn, conn) })
		}
	}
	if result, err := newBackend(t, docker.Options{Home: rig.TempDir(t)}, nil).Run(t.Context(), job); err != nil || result.Ending != isolation.TimedOut {
		t.Errorf("got %s, %v", result.Ending, err)
	}
}

func TestAnImageLeavesTheEngineAfterItsRoot(t *testing.T) {
	t.Parallel()
	backend, job := newBackend(t, docker.Options{Home: rig.TempDir(t)}, nil), shellJob(t, "true")
	// No other test has this image.
	if err := os.WriteFile(filepath.Join(job.Root, t.Name()), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	result, err := backend.Run(t.Context(), job)
	var upstream struct{ ImageID string }
	if err = errors.Join(err, backend.Close(), json.Unmarshal(result.Upstream, &upstream)); err != nil {
		t.Fatal(err)
	}
	kept := func() bool {
		return exec.CommandContext(t.Context(), "docker", "image", "inspect", upstream.ImageID).Run() == nil
	}
	if backend.Collect(t.Context()) != 0 || !kept() {
		t.Error("it went while its root was there")
	}
	if err := os.RemoveAll(job.Root); err != nil || backend.Collect(t.Context()) != 1 || kept() {
		t.Errorf("it outlasted its root (%v)", err)
	}
}
