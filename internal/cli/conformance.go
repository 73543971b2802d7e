package cli

import "github.com/spf13/cobra"

func (a *app) conformanceCommands() []*cobra.Command { return nil }
