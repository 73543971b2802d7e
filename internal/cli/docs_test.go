package cli

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/internal/doctest"
)

var (
	// invocation finds cap where a shell takes a command, and its words up to an operator or a comment.
	invocation = regexp.MustCompile(`(?:^\s*|[|&] |\(|-- |go run \./cmd/)cap ((?:'[^']*'|"[^"]*"|[^'"|;&<>()#]|\b#)*)`)
	shellWord  = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
	codeSpan   = regexp.MustCompile("`([^`]+)`")
)

// checkLine decodes each use of cap in a line of shell, as Main would, and gives the commands' paths.
// Only the names are checked of a sketch, which may have placeholders, and of values that a shell works out.
func checkLine(line string, sketch bool) (paths []string, errs error) {
	for _, found := range invocation.FindAllStringSubmatch(line, -1) {
		words := shellWord.FindAllString(found[1], -1)
		for i, word := range words {
			words[i] = strings.Trim(word, `'"`)
		}
		command, args, _ := new(app).rootCommand().Find(words)
		command.InitDefaultHelpFlag()
		check := checkArguments
		if sketch || strings.Contains(found[1], "$(") {
			check = checkNames
		}
		paths, errs = append(paths, command.CommandPath()), errors.Join(errs, check(command, args))
	}
	return paths, errs
}

func checkArguments(command *cobra.Command, args []string) error {
	if err := command.ParseFlags(args); err != nil {
		return err
	}
	return errors.Join(command.ValidateArgs(command.Flags().Args()), command.ValidateRequiredFlags(), command.ValidateFlagGroups())
}

func checkNames(command *cobra.Command, args []string) error {
	flags := command.Flags()
	err := flags.ParseAll(args, func(*pflag.Flag, string) error { return nil })
	if err != nil && !errors.As(err, new(*pflag.ValueRequiredError)) {
		return err
	}
	if command.HasSubCommands() && command.Name() != "completion" {
		return command.ValidateArgs(flags.Args())
	}
	return nil
}

func TestAWrongCommandIsNoticed(t *testing.T) {
	for _, line := range []string{"cap rnu x", "cap receipts lst", "echo | cap rpc --actr a", `x "$(cap tokens create a --rol agent)"`} {
		for _, sketch := range []bool{false, true} {
			if _, err := checkLine(line, sketch); err == nil {
				t.Errorf("%s passes", line)
			}
		}
	}
}

func TestDocumentedCommandsAndFlagsExist(t *testing.T) {
	for _, page := range doctest.Pages(t) {
		check := func(number int, line string, sketch bool) {
			if _, err := checkLine(line, sketch); err != nil {
				t.Errorf("%s:%d: %s: %v", page.Name, number, line, err)
			}
		}
		for _, line := range page.Commands {
			check(line.Number, line.Text, false)
		}
		for _, line := range page.Prose {
			for _, span := range codeSpan.FindAllStringSubmatch(line.Text, -1) {
				check(line.Number, span[1], true)
			}
		}
	}
}

func TestEveryHelpHasAnExampleOfItself(t *testing.T) {
	for queue := []*cobra.Command{new(app).rootCommand()}; len(queue) > 0; queue = queue[1:] {
		command := queue[0]
		queue = append(queue, command.Commands()...)
		var shown bool
		for line := range strings.SplitSeq(command.Example, "\n") {
			paths, err := checkLine(line, false)
			if err != nil {
				t.Errorf("%s: %v", line, err)
			}
			shown = shown || slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path+" ", command.CommandPath()+" ") })
		}
		if !shown {
			t.Errorf("%s has no example of itself", command.CommandPath())
		}
	}
}

func TestTheManualNamesEveryCommandAndSetting(t *testing.T) {
	manual := fmt.Sprint(doctest.Read(t, "docs/cli.md").Prose)
	names := slices.Collect(maps.Keys(settings()))
	for _, command := range new(app).rootCommand().Commands() {
		names = append(names, command.Name())
	}
	for _, name := range names {
		if !regexp.MustCompile("`(cap )?" + name + "[` ]").MatchString(manual) {
			t.Errorf("docs/cli.md does not name %s", name)
		}
	}
}
