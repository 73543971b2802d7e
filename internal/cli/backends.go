package cli

import (
	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/broker/callflags"
)

func (a *app) backendFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.config.Docker.Runtime, "docker-runtime", "", "the `NAME` of the Docker engine's runtime to use, such as runsc")
	config := &a.config.Kubernetes
	flags.StringVar(&config.Registry, "kube-registry", "", "the `HOST/REPOSITORY` that pods' content is pushed to; without it no cluster is contacted")
	flags.StringVar(&config.Context, "kube-context", "", "the kubeconfig's context, by `NAME` (default: its current one)")
	flags.StringVar(&config.Namespace, "kube-namespace", "", "the namespace of pods, by `NAME` (default: the context's)")
	flags.StringVar(&config.RuntimeClass, "kube-runtime-class", "", "the RuntimeClass of pods, by `NAME`, such as gvisor")
	// Every command has this one too, since a probe of the backend pushes.
	flags.Var(callflags.List{Values: &a.config.InsecureRegistries}, "insecure-registry", "a registry `HOST` that may be reached over plain HTTP")
}
