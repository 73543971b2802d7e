package cli

import "github.com/spf13/cobra"

func (a *app) binderCommands() []*cobra.Command { return nil }
