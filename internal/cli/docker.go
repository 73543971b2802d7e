package cli

import "github.com/spf13/pflag"

func (a *app) dockerFlags(*pflag.FlagSet) {}
