package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/callflags"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/internal/abilitydir"
	"github.com/capbroker/capbroker/internal/home"
)

func (a *app) indexCommands() []*cobra.Command {
	command := group("index", "List, add and publish abilities",
		a.indexListCommand(), a.indexShowCommand(), a.indexAddCommand(), a.indexRemoveCommand(), a.indexBuildCommand())
	command.Long = `An ability is a contract that is tied to an artifact, and runs by its id. Its sources are,
in order: the project, the user, the configured indexes and cap itself.

The simplest is a folder, .cap/capabilities/NAME, with this capability.yaml:

  name: text/shout
  version: 1.0.0
  description: Put text in capitals.
  inputs:
    - {name: text, type: string, required: true}
  returns: {type: string}
  run: {module: main, function: run, requires: []}

and this main.py:

  def run(text):
      return text.upper()`
	return []*cobra.Command{command}
}

// sourceFlags say where abilities come from.
func (a *app) sourceFlags(flags *pflag.FlagSet) {
	flags.Var(callflags.List{Values: &a.config.AbilityIndexes}, "ability-index", "an index of abilities: a `FILE` or an HTTPS URL; the first that has an id wins")
	flags.Var(callflags.List{Values: &a.config.AbilityIndexKeys}, "ability-index-key", "a PEM public key `FILE`; one such key must have signed each index")
	flags.Func("executor", "run the folders of a type of ability with an image or a script, as `TYPE=LOCATOR`", func(value string) error {
		kind, locator, _ := strings.Cut(value, "=")
		if strings.Contains(kind, ":") || !strings.Contains(locator, ":") {
			return errors.New("write it as TYPE=LOCATOR, as in skill=oci:node:22-slim")
		}
		if a.config.Executors == nil {
			a.config.Executors = map[string]string{}
		}
		a.config.Executors[strings.ToLower(strings.TrimSpace(kind))] = abilitydir.Anchor(locator, home.Locate("."))
		return nil
	})
}

func queryFlags(command *cobra.Command, query *broker.AbilityQuery) {
	command.Flags().BoolVar(&query.Offline, "offline", false, "use the cached copy of each index, however old")
	command.Flags().BoolVar(&query.Refresh, "refresh", false, "fetch each index again, however recently it was fetched")
}

func (a *app) indexListCommand() *cobra.Command {
	var query broker.AbilityQuery
	command := &cobra.Command{
		Use: "list [PREFIX]", Short: "List the abilities, each with the source that wins", Args: operands(0, 1),
		Example: "  cap index list text/",
	}
	a.listsAbilities(command, func(b *broker.Broker, args []string) ([]*broker.Ability, error) {
		query.ID = strings.Join(args, "")
		list, err := b.Abilities(command.Context(), query)
		if err != nil {
			return nil, err
		}
		for _, problem := range list.Problems {
			a.out.note("%s", problem)
		}
		return list.Abilities, nil
	})
	queryFlags(command, &query)
	return command
}

// listsAbilities makes a command print the abilities that its operation gives.
func (a *app) listsAbilities(command *cobra.Command, operation func(*broker.Broker, []string) ([]*broker.Ability, error)) {
	var options listing
	options.register(command)
	command.RunE = a.withBroker(func(_ *cobra.Command, b *broker.Broker, args []string) error {
		abilities, err := operation(b, args)
		if a.progress.finish(); err != nil {
			return err
		}
		return a.out.list(options, []string{"id", "version", "source", "digest", "description"}, rowsOf(abilities, abilityCells))
	})
}

func abilityCells(ability *broker.Ability) []string {
	source := string(ability.Source.Kind)
	if ability.Source.Kind == index.Configured {
		source = ability.Source.Location
	}
	for _, hidden := range ability.Shadows {
		source += fmt.Sprintf(", hides %s %s", hidden.Source.Kind, hidden.Version)
	}
	return []string{ability.ID, ability.Version, source, fmt.Sprintf("%.19s", ability.Digest), fmt.Sprintf("%.100s", ability.Description)}
}

func (a *app) indexShowCommand() *cobra.Command {
	var query broker.AbilityQuery
	command := &cobra.Command{
		Use: "show ID[@VERSION]", Short: "Show an ability's contract", Args: operands(1, 1),
		Example: "  cap index show text/slugify",
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
			query.ID = args[0]
			ability, err := b.Ability(command.Context(), query)
			if err == nil {
				a.out.show(ability, func() { a.printAbility(ability) })
			}
			return err
		}),
	}
	queryFlags(command, &query)
	return command
}

func (a *app) indexAddCommand() *cobra.Command {
	var addition broker.IndexAddition
	command := &cobra.Command{
		Use: "add LOCATOR|FOLDER|CONTRACT", Short: "Pin and index a package's functions, a folder or a contract", Args: operands(1, 1),
		Example: "  cap index add pypi:inflection\n  cap index add ./my-ability\n  cap index add ./x.wasm --contract contract.json",
	}
	a.listsAbilities(command, func(b *broker.Broker, args []string) ([]*broker.Ability, error) {
		addition.Locator = args[0]
		return b.AddAbilities(command.Context(), addition)
	})
	command.Flags().StringVar(&addition.ContractFile, "contract", "", "the contract or ability's folder, by `PATH`, that describes the locator")
	command.Flags().BoolVar(&addition.Project, "project", false, "add to the project's index, and not to your own")
	symbolFlag(command, &addition.Target)
	a.targetFlags(command, &addition.Target)
	return command
}

func (a *app) indexRemoveCommand() *cobra.Command {
	var removal broker.IndexRemoval
	command := &cobra.Command{
		Use: "remove ID[@VERSION]", Short: "Take abilities out of your index", Args: operands(1, 1),
		Example: "  cap index remove 'inflection/*'",
	}
	a.listsAbilities(command, func(b *broker.Broker, args []string) ([]*broker.Ability, error) {
		removal.ID = args[0]
		return b.RemoveAbilities(removal)
	})
	command.Flags().BoolVar(&removal.Project, "project", false, "remove from the project's index, and not from your own")
	return command
}

func (a *app) indexBuildCommand() *cobra.Command {
	var build broker.IndexBuild
	command := &cobra.Command{
		Use: "build [LOCATOR|FOLDER|CONTRACT...]", Short: "Write a static index of these, or of the project's abilities",
		Example: "  cap index build pypi:inflection --out site/index.json --key private.pem",
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
			build.Targets = args
			built, err := b.BuildIndex(command.Context(), build)
			if a.progress.finish(); err != nil {
				return err
			}
			a.out.show(built, func() {
				a.out.line("%s  %s  contracts: %d", built.File, built.Digest, built.Contracts)
				if len(built.Local) > 0 {
					a.out.note("these name files, so they run only where the index is configured by its path: %s", strings.Join(built.Local, ", "))
				}
			})
			return nil
		}),
	}
	command.Flags().StringVar(&build.Out, "out", index.FileName, "the `FILE` to write")
	command.Flags().StringVar(&build.KeyFile, "key", "", "sign it with this Ed25519 or ECDSA private key `FILE`, in PEM")
	command.Flags().Var(callflags.List{Values: &build.Links}, "link", "the `URL` of a further index to ask after this one")
	a.targetFlags(command, &build.How)
	return command
}
