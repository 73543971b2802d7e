package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/callflags"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index/gap"
	"github.com/capbroker/capbroker/internal/text"
)

func (a *app) gapCommand() *cobra.Command {
	var how broker.AbilityQuery
	var required gap.Required
	var out string
	command := &cobra.Command{
		Use: "gap TEXT", Short: "Search for an ability, and specify it if it is missing", Args: someWords,
		Long:    "Gap prints the specification, or saves it with --out. It exits 1 if an ability or a chain already does it.",
		Example: `  cap gap "reverse the words of a sentence" --out missing.json`,
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
			missing, err := b.Gap(command.Context(), broker.GapQuery{Text: strings.Join(args, " "), Required: required, Offline: how.Offline, Refresh: how.Refresh})
			if a.progress.finish(); err != nil {
				return err
			}
			document, err := missing.Encode()
			if err == nil && out != "" {
				err = missing.WriteFile(out)
			}
			if err != nil {
				return err
			}
			a.out.show(missing, func() {
				if out != "" {
					a.out.line("%s is in %s; `cap build-gap %[2]s DIR` starts a project for it", missing.ID, out)
					return
				}
				for line := range strings.Lines(string(document)) {
					a.out.line("%s", strings.TrimSuffix(line, "\n"))
				}
			})
			return nil
		}),
	}
	flags := command.Flags()
	flags.Func("effect", "an `EFFECT` that the ability may have, such as filesystem.read (default: none)", func(value string) error {
		required.EffectsCeiling = append(required.EffectsCeiling, authority.Effect(strings.TrimSpace(value)))
		return nil
	})
	flags.Func("input-schema", "the schema of its input: `JSON` or @FILE", schemaInto(&required.Input))
	flags.Func("output-schema", "the schema of its output: `JSON` or @FILE", schemaInto(&required.Output))
	flags.Var(callflags.List{Values: &required.Verification}, "verify", "`TEXT` that says what else must be shown before it is trusted")
	flags.StringVar(&out, "out", "", "the `FILE` to write")
	queryFlags(command, &how)
	a.sourceFlags(flags)
	return command
}

func schemaInto(schema *json.RawMessage) func(string) error {
	return func(flag string) error {
		saved, err := readInput(flag)
		decoded, badText := text.Decode(saved)
		*schema = decoded
		return cmp.Or(err, badText)
	}
}

func (a *app) buildGapCommand() *cobra.Command {
	return &cobra.Command{
		Use: "build-gap FILE DIR", Short: "Start a Go-to-WASM project that closes a gap", Args: operands(2, 2),
		Example: "  cap build-gap missing.json ./missing-capability",
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, args []string) error {
			saved, err := readInput("@" + args[0])
			if err != nil {
				return fault.From(err).WithHint("make a gap with `cap gap TEXT --out FILE`")
			}
			missing, err := gap.Parse(saved)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			project, err := b.BuildGap(broker.GapBuild{Gap: missing, Dir: args[1]})
			if err == nil {
				a.out.show(project, func() {
					a.out.line("%s holds a project for %s; its README.md says how to write, test and index it", project.Dir, project.Ability)
				})
			}
			return err
		}),
	}
}
