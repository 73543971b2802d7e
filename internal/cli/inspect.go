package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
)

func (a *app) printFault(prefix string, failure *fault.Error) {
	a.out.line("%s%s", prefix, failure.Message)
	if failure.Hint != "" {
		a.out.line("%shint: %s", strings.Repeat(" ", len(prefix)), failure.Hint)
	}
}

func answer(yes bool) error {
	if yes {
		return nil
	}
	return negative
}

func (a *app) inspectCommand() *cobra.Command {
	var target broker.Target
	command := &cobra.Command{
		Use:     "inspect LOCATOR",
		Short:   "Pin a locator and describe it, without running it",
		Example: "  cap inspect pypi:inflection\n  cap inspect oci:busybox:1.36 --output json",
		Args:    oneLocator,
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
			target.Locator = args[0]
			inspection, err := b.Inspect(command.Context(), target)
			if a.progress.finish(); err == nil {
				a.out.show(inspection, func() { writeInspection(a.out.stdout, inspection) })
			}
			return err
		}),
	}
	symbolFlag(command, &target)
	lockedFlag(command, &target)
	a.targetFlags(command, &target)
	a.trustFlags(command)
	return command
}

func (a *app) mineCommand() *cobra.Command {
	var target broker.Target
	var options listing
	var query string
	var limit uint
	command := &cobra.Command{
		Use:     "mine LOCATOR",
		Short:   "List what a package or module offers to call, without running it",
		Example: `  cap mine pypi:inflection --query "camelize text"`,
		Args:    oneLocator,
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
			target.Locator = args[0]
			mining, err := b.Mine(command.Context(), target, query, int(limit))
			if a.progress.finish(); err != nil {
				return err
			}
			if err := a.printMining(mining, options); err != nil {
				return err
			}
			return answer(mining.Total > 0)
		}),
	}
	command.Flags().StringVar(&query, "query", "", "keep and rank what matches this `TEXT`")
	command.Flags().UintVar(&limit, "limit", 50, "list at most this `NUMBER`; 0 lists all")
	options.register(command)
	lockedFlag(command, &target)
	a.targetFlags(command, &target)
	return command
}

func (a *app) printMining(mining *broker.Mining, options listing) error {
	rows := rowsOf(mining.Candidates, func(c binder.Candidate) []string {
		summary, _, _ := strings.Cut(strings.TrimSpace(c.Doc), "\n")
		return []string{c.Path, text.Shorten(strings.TrimPrefix(c.Signature, c.Symbol), 60), text.Shorten(summary, 70)}
	})
	if a.out.format == formatJSON {
		candidates := slices.Grow([]any{}, len(mining.Candidates))
		for row := range rows {
			row, err := options.shape(row)
			if err != nil {
				return err
			}
			candidates = append(candidates, row.value)
		}
		a.out.document(struct {
			*broker.Mining
			Candidates []any `json:"candidates"`
		}{mining, candidates})
		return nil
	}
	err := a.out.list(options, []string{"symbol", "signature", "summary"}, rows)
	if shown := len(mining.Candidates); shown < mining.Total {
		a.out.note("these are the first %d of %d; narrow them with --query, or give --limit 0", shown, mining.Total)
	} else if shown == 0 {
		a.out.note("nothing in %s matches", mining.Locator)
	}
	return err
}
