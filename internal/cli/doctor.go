package cli

import (
	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Try each sandbox on this machine, and say how to fix what fails",
		Example: "  cap doctor",
		Args:    cobra.NoArgs,
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, _ []string) error {
			diagnosis := b.Doctor(command.Context())
			a.out.show(diagnosis, func() {
				a.out.line("home  %s", diagnosis.Home)
				for _, check := range diagnosis.Checks {
					if !check.OK {
						a.printFault("FAIL  "+check.Name+": ", check.Error)
						continue
					}
					a.out.line("ok    %s", check.Name)
					for _, control := range controls(check.Controls) {
						a.out.line("        %s", control)
					}
				}
			})
			return answer(diagnosis.OK)
		}),
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  cap version",
		Args:    cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			build := broker.Version()
			a.out.show(build, func() { a.out.line("cap %s %s %s", build.Version, build.Go, build.Platform) })
		},
	}
}
