package broker

import (
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/isolation/docker"
	"github.com/capbroker/capbroker/isolation/kubernetes"
	"github.com/capbroker/capbroker/workload"
)

// DockerConfig sets up the Docker backend. The engine is found as the Docker CLI finds it.
type DockerConfig struct {
	// Runtime is one of the engine's, such as runsc. The default is the engine's.
	Runtime string
}

// KubernetesConfig sets up the Kubernetes backend.
type KubernetesConfig struct {
	// Registry is the HOST[:PORT]/REPOSITORY that content is pushed to and that nodes
	// pull from. Without it, no cluster is ever contacted.
	Registry string
	// Context and Namespace default to the kubeconfig's, or within a pod to its own.
	Context, Namespace string
	// RuntimeClass, if set, is that of every pod.
	RuntimeClass string
}

func (b *Broker) containerBackends() []registry.Backend {
	config := b.config.Kubernetes
	engine := docker.New(docker.Options{Home: b.config.Home, Runtime: b.config.Docker.Runtime})
	cluster := kubernetes.New(kubernetes.Options{
		Home: b.config.Home, Registry: config.Registry, InsecureRegistries: b.config.InsecureRegistries,
		Context: config.Context, Namespace: config.Namespace, RuntimeClass: config.RuntimeClass,
	})
	return []registry.Backend{{Name: "docker", Kind: workload.Linux, Backend: engine}, {Name: "kubernetes", Kind: workload.Linux, Backend: cluster}}
}
