package cli

import "github.com/spf13/cobra"

func (a *app) indexCommands() []*cobra.Command { return nil }
