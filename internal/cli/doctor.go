package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/observe"
)

func (a *app) doctorCommand() *cobra.Command {
	var appArmor bool
	command := &cobra.Command{
		Use:     "doctor",
		Short:   "Try each sandbox on this machine, and say how to fix what fails",
		Example: "  cap doctor\n  cap doctor --apparmor | sudo tee /etc/apparmor.d/cap",
		Args:    operands(0, 0),
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, _ []string) error {
			if appArmor {
				profile, err := broker.AppArmorProfile()
				fmt.Fprint(a.out.stdout, profile)
				return err
			}
			diagnosis := b.Doctor(command.Context())
			a.out.show(diagnosis, func() {
				a.out.line("home  %s", diagnosis.Home)
				for _, check := range diagnosis.Checks {
					a.printCheck(check)
				}
			})
			return answer(diagnosis.OK)
		}),
	}
	command.Flags().BoolVar(&appArmor, "apparmor", false, "only print the AppArmor profile that this program needs on Ubuntu")
	return command
}

func (a *app) printCheck(check broker.Check) {
	switch {
	case check.OK && check.Instead != "":
		a.out.line("ok    %s (auto takes %s, if that holds the run's limits)", check.Name, check.Instead)
	case check.OK:
		a.out.line("ok    %s", check.Name)
	case check.Instead != "":
		a.printFault("off   "+check.Name+" (auto takes "+check.Instead+"): ", check.Error)
	default:
		a.printFault("FAIL  "+check.Name+": ", check.Error)
	}
	for _, control := range controls(check.Controls) {
		a.out.line("        %s", control)
	}
}

func (a *app) targetsCommand() *cobra.Command {
	var options listing
	command := &cobra.Command{
		Use:     "targets",
		Short:   "List the backends, with the controls that a live probe confirmed",
		Example: "  cap targets\n  cap targets --output json --fields name,features.network",
		Args:    operands(0, 0),
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, _ []string) error {
			return a.out.list(options, []string{"name", "runs", "state", "detail"}, func(yield func(row, error) bool) {
				for _, target := range b.Targets(command.Context()) {
					if !yield(row{target, targetCells(target)}, nil) {
						return
					}
				}
			})
		}),
	}
	options.register(command)
	return command
}

func targetCells(target broker.ExecutionTarget) []string {
	if !target.Available {
		return []string{target.Name, string(target.Runs), "unavailable", target.Error.Error()}
	}
	var held []string
	for _, name := range observe.ControlNames() {
		if target.Features[name] {
			held = append(held, string(name))
		}
	}
	state := "available"
	if target.Default {
		state = "default"
	}
	return []string{target.Name, string(target.Runs), state, strings.Join(held, " ")}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  cap version",
		Args:    operands(0, 0),
		Run: func(*cobra.Command, []string) {
			build := broker.Version()
			a.out.show(build, func() { a.out.line("cap %s %s %s", build.Version, build.Go, build.Platform) })
		},
	}
}
