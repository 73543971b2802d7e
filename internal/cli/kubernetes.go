package cli

import "github.com/spf13/pflag"

func (a *app) kubernetesFlags(*pflag.FlagSet) {}
