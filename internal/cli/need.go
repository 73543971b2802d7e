package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

func (a *app) needCommand() *cobra.Command {
	return a.intending(&cobra.Command{
		Use: "need TEXT", Short: "Find the ability that does something, and run it",
		Long:    "Need runs an ability only if it surely does what is asked. Otherwise it runs nothing, and exits 127.",
		Example: `  cap need "slugify text" --input '{"text":"Hello World"}'`,
	}, (*broker.Broker).Need)
}

func (a *app) composeCommand() *cobra.Command {
	return a.intending(&cobra.Command{
		Use: "compose-intent TEXT", Short: "Run a chain of abilities, each on the output of the last",
		Long:    `Steps are parted by "then" or an arrow. The whole chain is authorized before the first starts.`,
		Example: `  cap compose-intent "normalize text then slugify text" --input '{"text":" Hello  World "}'`,
	}, (*broker.Broker).Compose)
}

// intending makes a command that takes the flags of run, and words for a locator.
func (a *app) intending(command *cobra.Command, do func(*broker.Broker, context.Context, broker.Intent) (*broker.IntentResult, error)) *cobra.Command {
	options := a.callFlags(command)
	a.sourceFlags(command.Flags())
	command.Flags().Lookup("symbol").Hidden = true
	command.Args, command.ValidArgsFunction, command.Annotations = someWords, cobra.NoFileCompletions, map[string]string{runsAnnotation: "yes"}
	command.RunE = a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
		if command.Flags().Changed("symbol") {
			return fault.New(fault.Usage, "an ability's contract says what to call").WithHint("leave out --symbol")
		}
		call, err := options.call(command, []string{""})
		if err != nil {
			return err
		}
		intent := broker.Intent{Text: strings.Join(args, " "), Call: call}
		if a.out.format == formatText {
			intent.Call.Stdout, intent.Call.Stderr = os.Stdout, os.Stderr
		}
		if a.canAsk() {
			intent.Call.Approver, intent.Approver = a.prompt, a.promptForChain
		}
		intent.Call.Planned = a.progress.finish
		result, _ := do(b, command.Context(), intent)
		return a.renderIntent(command.Context(), result)
	})
	return command
}

func (a *app) promptForChain(ctx context.Context, plans []*broker.Plan) (*receipts.Approval, error) {
	for i, plan := range plans {
		a.out.note("step %d, %s", i+1, plan.Ability().ID)
		writePlan(a.out.stderr, plan)
	}
	return new(receipts.Approval), a.confirm(ctx, "Run the chain?")
}

func (a *app) renderIntent(ctx context.Context, result *broker.IntentResult) error {
	a.progress.finish()
	if a.out.format != formatText {
		a.out.document(result)
		return runStatus(ctx, result.Result)
	}
	for i, step := range result.Steps {
		name := step.Ability.ID + "@" + step.Ability.Version
		if len(result.Steps) > 1 {
			name = fmt.Sprintf("step %d, %s", i+1, name)
		}
		switch {
		case step.Receipt == nil:
		case result.Error != nil && result.Error.Code != fault.Code(receipts.ExitStatus) && step.Receipt == result.Receipt:
			a.out.note("%s: %s", name, step.State) // its receipt follows the error
		default:
			a.out.note("%s: %s, receipt %s", name, step.State, step.Receipt.ID)
		}
	}
	if result.Error != nil || result.Replayed {
		return a.renderRun(ctx, result.Result)
	}
	a.printValue(result.Output)
	return nil
}
