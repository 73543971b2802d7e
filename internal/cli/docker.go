package cli

import "github.com/spf13/pflag"

func (a *app) dockerFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.config.Docker.Runtime, "docker-runtime", "", "the `NAME` of the Docker engine's runtime to use, such as runsc")
}
