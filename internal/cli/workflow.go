package cli

import "github.com/spf13/cobra"

func (a *app) workflowCommands() []*cobra.Command { return nil }
