package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
)

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run LOCATOR [flags] [-- ARGS...]",
		Short: "Run a function, a command or a module in a sandbox",
		Example: `  cap run pypi:inflection --symbol camelize --input '["hello_world"]' --approve
  cap run oci:busybox:1.36 --mount ./data:/data --approve -- ls -l /data
  cap run wasm:./hello.wasm -- world`,
		Args:        locatorFirst,
		Annotations: map[string]string{runsAnnotation: "yes"},
	}
	options := a.callFlags(command)
	command.RunE = a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
		call, err := options.call(command, args)
		if err != nil {
			return err
		}
		call.Stdin = guestStdin()
		if a.out.format == formatText {
			call.Stdout, call.Stderr = os.Stdout, os.Stderr
			if source, hidden := b.Hidden(command.Context(), call.Locator); hidden {
				a.out.note("%s is this project's own, and hides the %s one", call.Locator, source.Kind)
			}
		}
		if a.canAsk() {
			call.Approver = a.prompt
		}
		call.Planned = a.progress.finish
		result, _ := b.Run(command.Context(), call)
		status := a.renderRun(command.Context(), result)
		if result.Error != nil && result.Error.Code == fault.ApprovalRequired && slices.Contains(call.Args, "--approve") {
			a.out.note("--approve stands after --, where it is the guest's; put it before")
		}
		return status
	})
	return command
}

func (o *callOptions) call(command *cobra.Command, args []string) (call broker.Call, err error) {
	if call, err = o.Parsed(); err != nil {
		return call, err
	}
	call.Locator, call.Args = args[0], args[1:]
	if command.Flags().Changed("input") {
		call.Input, err = readInput(o.input)
	}
	return call, err
}

func readInput(flag string) ([]byte, error) {
	source := os.Stdin
	if path, isFile := strings.CutPrefix(flag, "@"); isFile {
		var err error
		if source, err = os.Open(path); err != nil {
			return nil, fault.New(fault.Usage, "cannot read the input: %w", err).WithHint("--input takes JSON, @FILE or -")
		}
		defer source.Close()
		if info, err := source.Stat(); err == nil && info.Size() > registry.MostHeldBytes {
			return nil, fault.New(fault.TooLarge, "%s is over %d MiB", path, registry.MostHeldBytes>>20).WithHint("pass large data with --mount")
		}
	} else if flag != "-" {
		return []byte(flag), nil
	}
	// The registry refuses what is over its limit.
	var input bytes.Buffer
	if info, err := source.Stat(); err == nil {
		input.Grow(int(min(info.Size(), registry.MostHeldBytes+1)) + bytes.MinRead)
	}
	if _, err := input.ReadFrom(io.LimitReader(source, registry.MostHeldBytes+1)); err != nil {
		return nil, fault.New(fault.Usage, "cannot read the input: %w", err)
	}
	return input.Bytes(), nil
}

func (a *app) renderRun(ctx context.Context, result *broker.Result) error {
	a.progress.finish()
	a.out.show(result, func() {
		if result.Output != nil {
			a.printValue(result.Output)
		}
		// A guest that chose its status, or lost its reader, needs no words from cap.
		quiet := result.Error == nil || result.Error.Code == fault.Code(receipts.ExitStatus) || brokenPipe(result)
		if !quiet {
			a.out.failure(result.Error, frames(result)...)
		}
		if result.Error != nil && result.Receipt != nil {
			a.noteRefusedHosts(result.Receipt.Observed.Hosts)
		}
		if result.Replayed {
			a.out.note("not run again: the key's first run is %s, receipt %s; its output was not kept", result.State, result.Receipt.ID)
		} else if result.Receipt != nil && (!quiet || a.out.stderrIsTerminal) {
			a.out.note("%s, receipt %s", result.State, result.Receipt.ID)
		}
	})
	return runStatus(ctx, result)
}

// printValue prints a string bare, and anything else as the guest's own JSON.
func (a *app) printValue(value []byte) {
	if value[0] == '"' {
		// Its only complaint can be of what is not Unicode, which it replaces.
		value, _ = jsontext.AppendUnquote(nil, value)
	}
	_, _ = a.out.stdout.Write(value) // flush reports what was lost
	fmt.Fprintln(a.out.stdout)
}

// noteRefusedHosts explains a failure that the guest saw only as a 403.
func (a *app) noteRefusedHosts(contacts []observe.Contact) {
	for _, contact := range contacts[:min(len(contacts), 5)] {
		if contact.Reason != "" {
			a.out.note("%s %s: %s", contact.Destination, contact.Outcome, contact.Reason)
		}
	}
}

func brokenPipe(result *broker.Result) bool {
	const bySIGPIPE = 141
	return result.Receipt != nil && result.Receipt.Reason == "signal" && *result.Receipt.ExitCode == bySIGPIPE
}

func frames(result *broker.Result) (lines []string) {
	if result.Exception != nil {
		for _, frame := range result.Exception.Frames {
			lines = append(lines, "at "+frame)
		}
	}
	return lines
}
