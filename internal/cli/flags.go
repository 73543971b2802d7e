package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/callflags"
)

// targetFlags are for every command that binds a locator.
func (a *app) targetFlags(command *cobra.Command, target *broker.Target) {
	flags := command.Flags()
	flags.SortFlags = false
	callflags.Content(flags, target)
	flags.BoolVar(&target.Refresh, "refresh", false, "resolve the locator again, however recently it was resolved")
	flags.BoolVar(&target.Offline, "offline", false, "use only what is stored, however long ago it was resolved")
	flags.StringVar(&a.config.LockFile, "lockfile", "", "the lock `FILE` (default: the nearest cap.lock)")
	a.fetchFlags(command)
	flags.StringVar(&target.Actor, "actor", "", "ask as this `NAME`, which policy does not trust as it does the local user")
	command.ValidArgsFunction = completeLocator
}

// fetchFlags say where content comes from.
func (a *app) fetchFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.Var(callflags.List{Values: &a.config.Indexes}, "index-url", "a Python package index `URL`; the first that has a name wins (default: pip's)")
	flags.StringVar(&a.config.Python, "python", "", "the `INTERPRETER` to capture as the default runtime (default: python3)")
	flags.StringVar(&a.config.RegistryMirror, "registry-mirror", "", "a registry `HOST` that stands in for Docker Hub")
}

// trustFlags are for every command that verifies provenance.
func (a *app) trustFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&a.config.TrustedRoot, "trusted-root", "", "a Sigstore trusted_root.json `FILE` (default: from TUF)")
	flags.Var(callflags.List{Values: &a.config.TrustedKeys}, "trusted-key", "a PEM public key `FILE`, for keyed signatures")
	flags.StringVar(&a.config.TUFURL, "tuf-url", "", "the `URL` of the TUF repository (default: Sigstore's public one)")
	flags.StringVar(&a.config.TUFRoot, "tuf-root", "", "that repository's initial root.json `FILE`")
}

func lockedFlag(command *cobra.Command, target *broker.Target) {
	command.Flags().BoolVar(&target.Locked, "locked", false, "refuse anything that the lock does not pin")
}

func symbolFlag(command *cobra.Command, target *broker.Target) {
	callflags.Symbol(command.Flags(), target)
}

// callOptions are the arguments that run and plan share.
type callOptions struct {
	callflags.Terms
	input string
}

func (a *app) callFlags(command *cobra.Command) *callOptions {
	o := new(callOptions)
	flags := command.Flags()
	symbolFlag(command, &o.Target)
	flags.StringVar(&o.input, "input", "", "a function's input, or a command's stdin: `JSON`, @FILE, or - for stdin")
	flags.BoolVar(&o.Approve, "approve", false, "approve unknown effects and the grants")
	o.Declare(flags)

	flags.StringVar(&o.IdempotencyKey, "idempotency-key", "", "run at most once for this `KEY`; a repeat returns the first receipt")
	flags.StringVar(&o.RunID, "run-id", "", "record this `ID` of a larger run in the receipt")
	flags.StringVar(&o.ThreadID, "thread-id", "", "record this `ID` of a conversation in the receipt")
	lockedFlag(command, &o.Target)
	a.targetFlags(command, &o.Target)
	a.trustFlags(command)
	return o
}

// locatorFirst accepts a locator and then the guest's arguments.
func locatorFirst(command *cobra.Command, args []string) error {
	if len(args) == 0 || command.ArgsLenAtDash() == 0 {
		return errors.New("give a locator, such as pypi:inflection, oci:busybox:1.36 or wasm:./x.wasm")
	}
	return nil
}

func oneLocator(command *cobra.Command, args []string) error {
	if len(args) > 1 {
		return errors.New("give one locator, not " + strings.Join(args, " and "))
	}
	return locatorFirst(command, args)
}

func completeLocator(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || strings.Contains(typed, ":") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return []string{"pypi:", "oci:", "wasm:"}, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
}
