package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rank"
)

// group is a command that only holds others.
func group(name, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short, Args: noSuchCommand,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	for _, child := range children {
		first, _, _ := strings.Cut(child.Example, "\n")
		command.Example += first + "\n"
	}
	command.Example = strings.TrimSuffix(command.Example, "\n")
	command.AddCommand(children...)
	return command
}

// noSuchCommand refuses any word that is left over once a group's commands have been tried.
func noSuchCommand(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, child := range group.Commands() {
		names = append(names, child.Name())
	}
	suggestion := cmp.Or(elsewhereCalled(args[0], names), didYouMean(args[0], names))
	if suggestion == "" && group.HasParent() {
		suggestion = "; it can be " + strings.Join(names, ", ")
	}
	return fmt.Errorf("there is no command %q%s", args[0], suggestion)
}

// operands takes from least to most arguments, and otherwise shows how the command is written.
func operands(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		form := command.Parent().CommandPath() + " " + command.Use
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing from `%s`", form)
		case len(args) > most:
			return fmt.Errorf("`%s` has no place for %q", form, args[most])
		}
		return nil
	}
}

// usageFailure gives an error of cobra's, or of an argument check, its next step.
func usageFailure(command *cobra.Command, err error) error {
	suggestion, hint := "", "see `"+strings.TrimSuffix(command.CommandPath(), " help")+" --help`"
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				names = append(names, "--"+flag.Name)
			}
		})
		if typed := unknown.GetSpecifiedName(); unknown.GetSpecifiedShortnames() != "" {
			suggestion = elsewhereCalled("-"+typed, names)
		} else {
			suggestion = cmp.Or(elsewhereCalled("--"+typed, names), didYouMean("--"+typed, names))
		}
		if runsSomething(command) {
			hint = "put the guest's own flags after --, or " + hint
		}
	}
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if ok && invalid.GetFlag().Name == "output" && command.Flags().Lookup("out") != nil {
		hint = "a file to write goes after --out"
	}
	return fault.New(fault.Usage, "%w%s", err, suggestion).WithHint("%s", hint)
}

func didYouMean(name string, known []string) string {
	if nearest := rank.Nearest(name, known); len(nearest) > 0 {
		return " (did you mean " + nearest[0] + "?)"
	}
	return ""
}

// elsewhereCalled suggests the known command or flag for a word that other tools have taught.
func elsewhereCalled(word string, known []string) string {
	for _, ours := range map[string][]string{
		"search": {"find"}, "exec": {"run", "execute"}, "run": {"execute"}, "install": {"lock", "add"}, "pull": {"lock"},
		"workflow": {"capability"}, "log": {"receipts"}, "logs": {"receipts"}, "audit": {"receipts"},
		"ls": {"list"}, "rm": {"remove", "revoke"}, "delete": {"remove", "revoke"}, "prune": {"gc"},
		"--json": {"--output json"}, "--function": {"--symbol"}, "--port": {"--listen"}, "--network": {"--net"},
		"--yes": {"--approve"}, "-y": {"--approve"}, "--volume": {"--mount"}, "-v": {"--version", "--mount"}, "-e": {"--env"},
	}[word] {
		if name, _, _ := strings.Cut(ours, " "); slices.Contains(known, name) {
			return " (did you mean " + ours + "?)"
		}
	}
	return ""
}

// addCobraCommands adds help and completion, which come with no examples.
func addCobraCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = "  cap help receipts list"
			command.Args = func(_ *cobra.Command, args []string) error {
				if topic, rest, _ := root.Find(args); topic.HasSubCommands() {
					return noSuchCommand(topic, rest)
				}
				return nil
			}
		case "completion":
			command.Example = "  source <(cap completion bash)"
			for _, shell := range command.Commands() {
				shell.Example = "  cap completion " + shell.Name() + " > cap." + shell.Name()
			}
		}
	}
}
