//go:build e2e

package docker_test

import (
	"os"
	"strings"
	"testing"

	api "github.com/docker/docker/api/types/container"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/isolation/docker"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

type weakening = func(*api.Config, *api.HostConfig)

func newBackend(t *testing.T, options docker.Options, weaken weakening) *docker.Backend {
	t.Helper()
	if os.Getenv("DOCKER_HOST") == "" {
		t.Fatal("DOCKER_HOST is not set: run the tests under .ci/with-docker")
	}
	backend := docker.New(options)
	if weaken != nil {
		backend.Weaken(weaken)
	}
	t.Cleanup(func() { _ = backend.Close() })
	return backend
}

func TestConformanceOnDocker(t *testing.T) {
	home := rig.TempDir(t)
	suite := func(t *testing.T, weaken weakening, only ...string) *conformance.Report {
		backend := registry.Backend{Name: "docker", Kind: workload.Linux, Backend: newBackend(t, docker.Options{Home: home}, weaken)}
		return conformance.RunBackend(t.Context(), backend, conformance.BackendOptions{Home: home, Only: only})
	}
	suite(t, nil).Test(t)

	// The guest gets past each of these, and the backend must have seen that it could.
	for id, off := range map[string]weakening{
		"control.memory":  func(_ *api.Config, h *api.HostConfig) { h.Memory, h.MemorySwap = 0, 0 },
		"control.pids":    func(_ *api.Config, h *api.HostConfig) { h.PidsLimit = nil },
		"control.scratch": func(_ *api.Config, h *api.HostConfig) { h.ShmSize *= 64 },
	} {
		t.Run("without "+id, func(t *testing.T) {
			t.Parallel()
			if report := suite(t, off, id); report.Passed || !strings.Contains(report.Text(), "the backend admits") {
				t.Error(report.Text())
			}
		})
	}
}

func TestAContainerThatLacksAControlIsRefused(t *testing.T) {
	home := rig.TempDir(t)
	for want, weaken := range map[string]weakening{
		"changed the container's read-only root": func(_ *api.Config, h *api.HostConfig) { h.ReadonlyRootfs = false },
		"changed the container's log":            func(_ *api.Config, h *api.HostConfig) { h.LogConfig.Type = "json-file" },
		"changed the container's mounts":         func(c *api.Config, _ *api.HostConfig) { c.Volumes = map[string]struct{}{"/extra": {}} },
		"its user is the host's root":            func(c *api.Config, _ *api.HostConfig) { c.User = "0" },
		"it has capabilities":                    func(_ *api.Config, h *api.HostConfig) { h.CapDrop = nil },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			if _, err := newBackend(t, docker.Options{Home: home}, weaken).Probe(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Probe gave %v", err)
			}
		})
	}
}

func TestProbeConfirmsOnlyWhatTheContainerHas(t *testing.T) {
	noQuota := func(_ *api.Config, h *api.HostConfig) { h.CPUQuota = 0 }
	controls, err := newBackend(t, docker.Options{Home: rig.TempDir(t), Runtime: "runc"}, noQuota).Probe(t.Context())
	if err != nil || controls[observe.CPU].Enforced || !controls[observe.Memory].Enforced {
		t.Errorf("Probe gave %+v, %v", controls, err)
	}
}
