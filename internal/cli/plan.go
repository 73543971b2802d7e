package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
)

func (a *app) planCommand() *cobra.Command {
	return a.planning(&cobra.Command{
		Use:     "plan LOCATOR [flags] [-- ARGS...]",
		Short:   "Say what a run would do, and every reason that it would not",
		Long:    "Plan takes the arguments of run. It runs nothing, leaves no receipt, and exits 1 if the run would not start.",
		Example: `  cap plan pypi:inflection --symbol camelize --mount ./data:/data:rw`,
	}, (*broker.Broker).Plan, a.printPlan)
}

type planner func(*broker.Broker, context.Context, broker.Call) (*broker.Plan, error)

// planning makes a command that takes the arguments of run, and shows its plan.
func (a *app) planning(command *cobra.Command, ask planner, show func(*broker.Plan) error) *cobra.Command {
	options := a.callFlags(command)
	command.Args = locatorFirst
	command.RunE = a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
		call, err := options.call(command, args)
		if err != nil {
			return err
		}
		plan, err := ask(b, command.Context(), call)
		if a.progress.finish(); err != nil {
			return err
		}
		return show(plan)
	})
	return command
}

func (a *app) printPlan(plan *broker.Plan) error {
	wouldRun := len(plan.Obstacles) == 0
	a.out.show(struct {
		WouldRun bool `json:"wouldRun"`
		*broker.Plan
	}{wouldRun, plan}, func() {
		if plan.Binding != nil {
			writePlan(a.out.stdout, plan)
			a.out.line("")
		}
		if wouldRun {
			a.out.line("It would run.")
			return
		}
		a.out.line("It would not run:")
		for _, obstacle := range plan.Obstacles {
			a.printFault("- ", obstacle)
		}
	})
	return answer(wouldRun)
}
