package cli

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/text"
)

func (a *app) findCommands() []*cobra.Command {
	return []*cobra.Command{a.findCommand(), a.needCommand(), a.composeCommand(), a.gapCommand(), a.buildGapCommand()}
}

// someWords accepts a request, quoted or not.
func someWords(_ *cobra.Command, args []string) error {
	if strings.TrimSpace(strings.Join(args, "")) == "" {
		return errors.New(`say what you want done, as in "convert YAML to JSON"`)
	}
	return nil
}

func (a *app) findCommand() *cobra.Command {
	var how broker.AbilityQuery
	var options listing
	var limit uint32
	command := &cobra.Command{
		Use: "find TEXT", Short: "Rank the abilities by how well they fit a request", Args: someWords,
		Long:    "Find runs nothing. It says why each ability matches, and exits 1 if none does.",
		Example: `  cap find "convert YAML to JSON"`,
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
			query := broker.FindQuery{Text: strings.Join(args, " "), Limit: int(limit), Offline: how.Offline, Refresh: how.Refresh}
			if limit == 0 {
				query.Limit = math.MaxInt
			}
			found, err := b.Find(command.Context(), query)
			if a.progress.finish(); err != nil {
				return err
			}
			for _, problem := range found.Problems {
				a.out.note("%s", problem)
			}
			matches := found.Matches
			if len(matches) == 0 {
				a.out.note("no ability matches; `cap gap` records what is missing")
			}
			if err := a.out.list(options, []string{"id", "score", "match", "source", "description", "why"}, rowsOf(matches, matchCells)); err != nil {
				return err
			}
			return answer(len(matches) > 0)
		}),
	}
	command.Flags().Uint32Var(&limit, "limit", broker.DefaultMatches, "list at most this `NUMBER`, or all if 0")
	queryFlags(command, &how)
	a.sourceFlags(command.Flags())
	options.register(command)
	return command
}

func matchCells(m *broker.Match) []string {
	strength := "sure"
	if len(m.Doubts) > 0 {
		strength = "weak"
	}
	return []string{m.ID, fmt.Sprintf("%.2f", m.Score), strength, string(m.Source.Kind), text.Shorten(m.Description, 60), strings.Join(m.Reasons, ", ")}
}
