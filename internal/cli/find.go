package cli

import "github.com/spf13/cobra"

func (a *app) findCommands() []*cobra.Command { return nil }
