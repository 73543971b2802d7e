package broker

import "github.com/capbroker/capbroker/binder/registry"

// KubernetesConfig sets up the Kubernetes backend.
type KubernetesConfig struct{}

func (b *Broker) kubernetesBackends() []registry.Backend { return nil }
