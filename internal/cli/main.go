package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
)

// app is one invocation.
type app struct {
	out      printer
	config   broker.Config
	progress progress
	opened   *broker.Broker
	// decoded is set once the arguments are understood; any earlier error is one of usage.
	decoded bool
}

// Main runs cap and returns its exit status.
func Main(args []string) int {
	ctx := untilSignalled(context.Background())
	a := &app{out: newPrinter(), config: broker.Config{Project: "."}}
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	a.progress.finish()
	if a.opened != nil {
		if closeErr := a.opened.Close(); closeErr != nil {
			a.out.note("%v", closeErr)
		}
	}
	if err != nil && !a.decoded {
		a.out.format = requestedFormat(args, a.out.format)
		if fault.Is(err, fault.Internal) {
			err = usageFailure(command, err)
		}
	}
	status := a.report(ctx, command, err)
	if err := a.out.flush(); err != nil && status == 0 {
		a.out.note("%v", err)
		return failureStatus(command, fault.From(err))
	}
	return status
}

// report says what went wrong, unless the command already has, and gives the exit status.
func (a *app) report(ctx context.Context, command *cobra.Command, err error) int {
	if err != nil && runsSomething(command) && !errors.As(err, new(exitStatus)) {
		err = a.renderRun(ctx, broker.Unstarted(err))
	}
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	failure := fault.From(err)
	if a.out.format == formatText {
		a.out.failure(failure)
	} else {
		a.out.document(map[string]any{"error": failure})
	}
	return failureStatus(command, failure)
}

// requestedFormat finds --output among arguments that could not all be parsed.
func requestedFormat(args []string, format string) string {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.Usage = func() {}
	flags.StringVarP(&format, "output", "o", format, "")
	_ = flags.Parse(args)
	if format = strings.ToLower(format); !slices.Contains(formats(), format) {
		return formatText
	}
	return format
}

func (a *app) rootCommand() *cobra.Command {
	root := group("cap", "Pin a package, image or WASM module to exact bytes, run it in a sandbox, and keep a signed receipt",
		a.runCommand(), a.planCommand(), a.inspectCommand(), a.mineCommand(), a.lockCommand(),
		a.approveCommand(), a.approvalsCommand(), a.policyCommand(),
		a.receiptsCommand(), a.storeCommand(), a.targetsCommand(), a.doctorCommand(), a.versionCommand())
	root.AddCommand(slices.Concat(a.findCommands(), a.indexCommands(), a.workflowCommands(), a.agentCommands(), a.serveCommands(),
		a.binderCommands(), a.conformanceCommands())...)
	root.Example = `  cap run pypi:inflection --symbol camelize --input '["hello_world"]' --approve
  cap run oci:busybox:1.36 --approve -- echo hello
  cap need "slugify text" --input '{"text":"Hello World"}'
  cap receipts list`
	version := root.Flags().Bool("version", false, "print the version")
	root.RunE = func(command *cobra.Command, args []string) error {
		if !*version {
			return command.Help()
		}
		a.versionCommand().Run(command, args)
		return nil
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.AddGroup(&cobra.Group{ID: "main", Title: "Commands:"}, &cobra.Group{ID: "presets", Title: "Short forms:"})
	for _, command := range root.Commands() {
		command.GroupID = "main"
	}
	root.AddCommand(a.presets()...)
	addCobraCommands(root)
	choice(root, root.PersistentFlags(), &a.out.format, "output", "o", "output format", formats()...)
	a.sourceFlags(root.PersistentFlags())
	choice(root, root.PersistentFlags(), &a.config.Isolation, "isolation", "", "the sandbox", "auto", "linux", "docker", "kubernetes", "wasi")
	a.backendFlags(root.PersistentFlags())
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		err := applySettings(command)
		a.decoded = err == nil
		// A setting is about wheels and images, unless a runtime such as gVisor is meant to hold every guest.
		a.config.IsolationSparesWASM = !command.Flags().Changed("isolation") && a.config.Docker.Runtime+a.config.Kubernetes.RuntimeClass == ""
		return err
	}
	return root
}

// action is a command's work.
type action func(command *cobra.Command, b *broker.Broker, args []string) error

// withBroker opens the broker for an action.
func (a *app) withBroker(do action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) (err error) {
		if err := a.findLock(command); err != nil {
			return err
		}
		if a.out.stderrIsTerminal {
			a.config.Track = a.progress.track
		}
		if a.opened, err = broker.Open(a.config); err != nil {
			return err
		}
		return do(command, a.opened, args)
	}
}
