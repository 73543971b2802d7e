package cli

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/callflags"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/observe"
)

func (a *app) conformanceCommands() []*cobra.Command {
	return []*cobra.Command{group("conformance", "Test a binder or a sandbox backend by what it does",
		a.protocolSuiteCommand(), a.binderSuiteCommand(), a.backendSuiteCommand())}
}

// suite runs the checks that only names, or all of them.
type suite func(command *cobra.Command, b *broker.Broker, args, only []string) (*conformance.Report, error)

// reporting makes a command run a suite and show its report.
func (a *app) reporting(command *cobra.Command, run suite) *cobra.Command {
	only := command.Flags().StringSlice("only", nil, "run only the checks with these `IDS`, or in these groups")
	junit := command.Flags().String("junit", "", "also write the report as JUnit XML to `FILE`, or with - to stdout alone")
	command.RunE = a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
		report, err := run(command, b, args, *only)
		if err != nil {
			return err
		}
		if *junit == "-" {
			return errors.Join(report.WriteJUnit(a.out.stdout), answer(report.Passed))
		}
		a.out.show(report, func() { _, _ = a.out.stdout.WriteString(report.Text()) })
		if *junit != "" {
			var document bytes.Buffer
			if err := errors.Join(report.WriteJUnit(&document), os.WriteFile(*junit, document.Bytes(), 0o644)); err != nil {
				a.out.note("cannot write the JUnit report: %v", err)
				return negative
			}
		}
		return answer(report.Passed)
	})
	return command
}

func (a *app) protocolSuiteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "protocol [flags] [[--] COMMAND [ARGS…]]",
		Short:   "Test how a binder's program speaks the protocol or, with no command, how this cap does",
		Example: "  cap conformance protocol\n  cap conformance protocol ./binder.py",
	}
	parsed := binderFlags(command)
	return a.reporting(command, func(command *cobra.Command, b *broker.Broker, args, only []string) (*conformance.Report, error) {
		spec, err := parsed(args)
		if err != nil {
			return nil, err
		}
		return b.CheckProtocol(command.Context(), spec, only), nil
	})
}

func (a *app) binderSuiteCommand() *cobra.Command {
	var options conformance.BinderOptions
	command := &cobra.Command{
		Use:   "binder --locator LOCATOR [flags] [--] COMMAND [ARGS…]",
		Short: "Test a binder's program on a sample, without registering it",
		Long: "Binder captures and confines the program as `cap binders add` would, with the same flags. It binds the sample in many\n" +
			"ways and runs it, approved, in a sandbox with no grants. Checks that need --expect or --move are untested without them.",
		Example: `  cap conformance binder ./binder.py --runtime sh --mount ./scripts:/scripts --locator hello:greet --expect 'Hello, world!' --strict --move 'echo >>scripts/greet.sh'
  cap conformance binder ./binder.py --mount ./dist:/dist --locator tool:greet --arg Ada --move 'cp greet-2 dist/greet'`,
	}
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 || options.Locator == "" {
			return errors.New("give the binder's command, and a --locator for it to bind")
		}
		return nil
	}
	flags := command.Flags()
	flags.StringVar(&options.Locator, "locator", "", "the sample's `LOCATOR`")
	flags.StringVar(&options.Symbol, "symbol", "", "the `NAME` of its function to call")
	input := flags.String("input", "", "the call's input: `JSON`, @FILE, or - for stdin")
	flags.Var(callflags.List{Values: &options.Args}, "arg", "give the sample's command this `ARGUMENT`")
	flags.StringVar(&options.Output, "expect", "", "the call's value, or its stdout, as `TEXT`")
	move := flags.String("move", "", "a shell `COMMAND` of yours that makes the locator name other bytes")
	flags.StringVar(&options.Other, "other", "", "the `LOCATOR` of an artifact with other bytes")
	flags.StringVar(&options.Missing, "missing", "", "a well-formed `LOCATOR` that names nothing")
	flags.BoolVar(&options.HostOnly, "host-only", false, "its artifacts are this machine's own, so a pin can only refuse a changed one")
	flags.BoolVar(&options.Trusted, "trusted", false, "policy will believe its claims of complete authority")
	strict := flags.Bool("strict", false, "fail if a check is untested")
	parsed := binderFlags(command)
	flags.Lookup("timeout").Usage = "give up on one bind or call after this `DURATION` (default 1m)"
	return a.reporting(command, func(command *cobra.Command, b *broker.Broker, args, only []string) (*conformance.Report, error) {
		spec, err := parsed(args)
		if err == nil && flags.Changed("input") {
			options.Input, err = readInput(*input)
		}
		if err != nil {
			return nil, err
		}
		if flags.Changed("expect") && options.Output == "" {
			options.Output = " " // no output, as opposed to no expectation
		}
		options.Only, options.Partial, options.Timeout = only, !*strict, time.Duration(spec.TimeoutMillis)*time.Millisecond
		if *move != "" {
			options.Move = func() error {
				said, err := exec.CommandContext(command.Context(), "sh", "-c", *move).CombinedOutput()
				if err != nil {
					return fault.New(fault.Usage, "--move: %w: %s", err, said)
				}
				return nil
			}
		}
		return b.CheckBinder(command.Context(), spec, options), nil
	})
}

func (a *app) backendSuiteCommand() *cobra.Command {
	var options conformance.BackendOptions
	command := &cobra.Command{
		Use:     "backend NAME",
		Short:   "Prove each control of a sandbox backend from inside a guest",
		Example: "  cap conformance backend linux\n  cap conformance backend docker --junit report.xml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one backend; `cap targets` lists them")
			}
			return nil
		},
	}
	waived := command.Flags().StringSlice("waive", nil, "accept the lack of these `CONTROLS`, such as pids, if the backend admits to it")
	command.Flags().StringVar(&options.Guest, "guest", "", "a Linux build of cap, as a `FILE`, to be the guest (default: this program)")
	return a.reporting(command, func(command *cobra.Command, b *broker.Broker, args, only []string) (*conformance.Report, error) {
		options.Only = only
		for _, name := range *waived {
			options.Waive = append(options.Waive, observe.ControlName(name))
		}
		return b.CheckBackend(command.Context(), strings.ToLower(args[0]), options)
	})
}
