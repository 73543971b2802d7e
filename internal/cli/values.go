package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/broker/callflags"
)

var (
	size         = callflags.Size
	milliseconds = callflags.Milliseconds
)

func choice(command *cobra.Command, flags *pflag.FlagSet, into *string, name, shorthand, usage string, choices ...string) {
	flags.VarP(callflags.Value(func(value string) error {
		if value = strings.ToLower(value); !slices.Contains(choices, value) {
			return fmt.Errorf("it can be %s", strings.Join(choices, ", "))
		}
		*into = value
		return nil
	}), name, shorthand, fmt.Sprintf("%s: `%s`", usage, strings.Join(choices, "|")))
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}
