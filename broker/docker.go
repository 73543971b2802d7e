package broker

import "github.com/capbroker/capbroker/binder/registry"

// DockerConfig sets up the Docker backend.
type DockerConfig struct{}

func (b *Broker) dockerBackends() []registry.Backend { return nil }
