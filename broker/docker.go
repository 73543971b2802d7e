package broker

import (
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/isolation/docker"
	"github.com/capbroker/capbroker/workload"
)

// DockerConfig sets up the Docker backend. The engine is found as the Docker CLI finds it.
type DockerConfig struct {
	// Runtime is one of the engine's, such as runsc. The default is the engine's.
	Runtime string
}

func (b *Broker) dockerBackends() []registry.Backend {
	backend := docker.New(docker.Options{Home: b.config.Home, Runtime: b.config.Docker.Runtime})
	return []registry.Backend{{Name: "docker", Kind: workload.Linux, Backend: backend}}
}
