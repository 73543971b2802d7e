package cli

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker/callflags"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// filterFlags declares a flag for each of the named filters, or for all of them.
func filterFlags(command *cobra.Command, filter *ledger.Filter, only ...string) {
	flags := command.Flags()
	flags.SortFlags = false
	for _, option := range ledger.FilterOptions() {
		if len(only) > 0 && !slices.Contains(only, option.Name) {
			continue
		}
		name := strings.Replace(option.Name, "Id", "-id", 1)
		flag := flags.VarPF(callflags.Value(func(value string) error {
			if err := filter.Set(option.Name, value, time.Now()); err != nil {
				return errors.New(fault.From(err).Hint)
			}
			return nil
		}), name, "", option.Usage)
		// It counts as given, or CAP_ACTOR, which says who asks, would narrow the answer unseen.
		flag.Changed = true
		if option.Choices != nil {
			_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(option.Choices, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}
