package broker

import (
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/isolation/kubernetes"
	"github.com/capbroker/capbroker/workload"
)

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

func (b *Broker) kubernetesBackends() []registry.Backend {
	config := b.config.Kubernetes
	return []registry.Backend{{Name: "kubernetes", Kind: workload.Linux, Backend: kubernetes.New(kubernetes.Options{
		Home: b.config.Home, Registry: config.Registry, InsecureRegistries: b.config.InsecureRegistries,
		Context: config.Context, Namespace: config.Namespace, RuntimeClass: config.RuntimeClass,
	})}}
}
