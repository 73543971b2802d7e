package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/callflags"
)

func (a *app) binderCommands() []*cobra.Command {
	return []*cobra.Command{group("binders", "Add, list and write binders for other kinds of locator",
		a.addBinderCommand(), a.listBindersCommand(), a.removeBinderCommand(), a.newBinderCommand())}
}

// binderFlags declares what a binder's program is given. The result reads them once they are set.
func binderFlags(command *cobra.Command) func(argv []string) (broker.BinderSpec, error) {
	var spec broker.BinderSpec
	var terms callflags.Terms
	ofCalls, flags := pflag.NewFlagSet("", pflag.ContinueOnError), command.Flags()
	terms.Declare(ofCalls)
	flags.SortFlags = false
	for _, grant := range [][2]string{
		{"net", "let the binder reach `HOST[:PORT]` (default ports: 80 and 443)"},
		{"env", "give it a setting, as `K=V`"},
		{"secret", "give it a credential, as `NAME=env:VAR|file:PATH[@HOST]`; with @HOST, only that host gets the value"},
		{"mount", "let it read a file or folder, as `HOST:GUEST`"},
		{"timeout", "stop it after this `DURATION` of one request (default 5m)"},
	} {
		flags.Var(ofCalls.Lookup(grant[0]).Value, grant[0], grant[1])
	}
	flags.StringVar(&spec.Runtime, "runtime", "", "what runs its artifacts by default: a `PROGRAM` of this machine, captured now, or oci:IMAGE")
	flags.Var(callflags.List{Values: &spec.Include}, "include", "capture another file, program or folder with it, as `HOST[:GUEST]` (default: beside its script)")
	flags.StringVar(&spec.CA, "ca", "", "a PEM `FILE` of roots to trust besides this machine's")
	flags.StringVar(&spec.Proxy, "proxy", "", "the `URL` of an HTTP proxy for its connections (default: HTTPS_PROXY and NO_PROXY at each start)")
	return func(argv []string) (broker.BinderSpec, error) {
		call, err := terms.Parsed()
		spec.Command, spec.Grants = argv, call.Grants
		// The settings of these names are about calls.
		if flags.Changed("timeout") {
			spec.TimeoutMillis = call.Limits.TimeoutMillis
		}
		if !flags.Changed("runtime") {
			spec.Runtime = ""
		}
		return spec, err
	}
}

func (a *app) addBinderCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add [flags] [--] COMMAND [ARGS…]",
		Short: "Capture a binder's program, and register it for its scheme",
		Long: "Add pins the program, with its interpreter and libraries, by digest. It then runs in a sandbox, with only what\n" +
			"these flags grant. To update it or change its grants, add it again.",
		Example: "  cap binders add ./npm-binder --net registry.example --runtime node\n  cap binders add --mount ./dist:/dist -- python3 binder.py",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give the binder's command, such as ./binder.py")
			}
			return nil
		},
	}
	parsed := binderFlags(command)
	command.RunE = a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
		spec, err := parsed(args)
		if err != nil {
			return err
		}
		added, err := b.AddBinder(command.Context(), spec)
		if err == nil {
			a.out.show(added, func() {
				a.out.line("%s:NAME is bound by %s, pinned as %s", added.Scheme, added.ID, added.Digest)
				a.out.note("it is granted %s", cmp.Or(binderGrants(added), "nothing"))
			})
		}
		return err
	})
	return command
}

func binderGrants(b broker.BinderListing) string {
	var granted []string
	for _, to := range b.Grants.Net {
		granted = append(granted, "net "+to.String())
	}
	for _, mount := range b.Grants.Mounts {
		granted = append(granted, "mount "+mount.Host)
	}
	for _, secret := range b.Grants.Secrets {
		granted = append(granted, "secret "+secret.Name)
	}
	for _, name := range b.Grants.Env {
		granted = append(granted, "env "+name)
	}
	if b.Runtime != "" {
		granted = append(granted, "runtime "+b.Runtime)
	}
	return strings.Join(granted, ", ")
}

func (a *app) listBindersCommand() *cobra.Command {
	var options listing
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the built-in and the registered binders",
		Example: "  cap binders list",
		Args:    operands(0, 0),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, _ []string) error {
			all, err := b.Binders()
			if err != nil {
				return err
			}
			return a.out.list(options, []string{"scheme", "id", "program", "grants"}, rowsOf(all, func(b broker.BinderListing) []string {
				return []string{b.Scheme, b.ID, cmp.Or(b.Digest.String(), "built in"), binderGrants(b)}
			}))
		}),
	}
	options.register(command)
	return command
}

func (a *app) removeBinderCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove SCHEME|ID",
		Short:   "End a binder's registration, from the next call on",
		Example: "  cap binders remove npm",
		Args:    operands(1, 1),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, args []string) error {
			removed, err := b.RemoveBinder(strings.TrimSuffix(args[0], ":"))
			if err == nil {
				a.out.show(removed, func() { a.out.line("removed %s, which bound %s:", removed.ID, removed.Scheme) })
			}
			return err
		}),
	}
}

func (a *app) newBinderCommand() *cobra.Command {
	language := "python"
	command := &cobra.Command{
		Use:     "new FOLDER",
		Short:   "Write a small working binder, whose scheme is the folder's name",
		Example: "  cap binders new hello\n  cap binders new cargo --language go",
		Args:    operands(1, 1),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, args []string) error {
			project, err := b.NewBinder(args[0], language)
			if err == nil {
				a.out.show(project, func() {
					a.out.line("wrote a binder for %s:NAME in %s. In that folder, try:", project.Scheme, project.Dir)
					for _, step := range project.Steps {
						a.out.line("  %s", step)
					}
				})
			}
			return err
		}),
	}
	choice(command, command.Flags(), &language, "language", "", "what to write it in", "python", "go")
	return command
}
