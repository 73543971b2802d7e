package cli

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
)

func (a *app) replayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay ID [flags] [-- ARGS...]",
		Short: "Run a receipt's call again, and compare the output",
		Long: "A receipt holds only digests, so give the same input, arguments and variables again. Replay checks them,\n" +
			"and runs the same bytes with the same grants and limits, as you and under today's policy.\n" +
			"It exits 0 if the output matches and 1 if it differs; otherwise as run does.",
		Example: "  cap receipts replay 4f2a9c --input '[\"hello_world\"]' --approve\n  cap receipts replay 7c1e5b --approve -- echo hello",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 || command.ArgsLenAtDash() == 0 {
				return errors.New("give a receipt's id")
			}
			return nil
		},
		Annotations:       map[string]string{runsAnnotation: "yes"},
		ValidArgsFunction: completeReceiptID,
	}
	var options callOptions
	var request broker.ReplayRequest
	flags := command.Flags()
	flags.StringVar(&options.input, "input", "", "the function's input, or the command's stdin: `JSON`, @FILE, or - for stdin")
	options.DeclareEnv(flags)
	flags.BoolVar(&request.Approve, "approve", false, "approve unknown effects and the grants")
	flags.BoolVar(&request.RepeatEffects, "repeat-effects", false, "go ahead though the call can write files or reach hosts")
	flags.BoolVar(&request.Offline, "offline", false, "use only what is stored")
	a.fetchFlags(command)
	a.trustFlags(command)
	command.RunE = a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
		call, err := options.call(command, args)
		if err != nil {
			return err
		}
		request.ReceiptID, request.Args, request.Input, request.Env = args[0], call.Args, call.Input, call.Grants.Env
		if !isTerminal(os.Stdin) {
			request.Stdin = os.Stdin
		}
		if a.canAsk() {
			request.Approver = a.prompt
		}
		request.Planned = a.progress.finish
		replay, err := b.Replay(command.Context(), request)
		if replay == nil {
			return err
		}
		if err != nil {
			return a.renderRun(command.Context(), replay.Result)
		}
		a.out.show(replay, func() { a.writeReplay(replay) })
		return answer(replay.Matches)
	})
	return command
}

func (a *app) writeReplay(replay *broker.Replay) {
	verdict := "the output matches"
	if !replay.Matches {
		verdict = "the output DIFFERS"
	}
	a.out.line("%s: %s is a replay of %s", verdict, abbreviated(replay.Receipt.ID), abbreviated(replay.Original))
	t := newTable(a.out.stdout)
	defer t.end()
	for _, c := range replay.Compared {
		then, now := cmp.Or(c.Then, "none"), cmp.Or(c.Now, "none")
		switch {
		case then == now:
			t.row(c.What, "same", then)
		case c.Decides:
			t.row(c.What, "differs", "was "+then)
			t.row("", "", "now "+now)
		default:
			t.row(c.What, "differs", "(which does not count)")
		}
	}
}
