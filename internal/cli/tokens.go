package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/tokens"
	"github.com/capbroker/capbroker/receipts/ledger"
)

func (a *app) tokensCommand() *cobra.Command {
	return group("tokens", "Make, list and revoke the bearer tokens of cap serve", a.createTokenCommand(), a.listTokensCommand(), a.revokeTokensCommand())
}

func (a *app) createTokenCommand() *cobra.Command {
	var role string
	var expires int64
	command := &cobra.Command{
		Use:     "create NAME --role ROLE",
		Short:   "Make a token for the actor NAME, and print it this once",
		Example: "  cap tokens create bot --role agent",
		Args: cobra.MatchAll(operands(1, 1), func(*cobra.Command, []string) error {
			if role == "" {
				return errors.New("give --role, which can be " + strings.Join(tokens.Roles(), ", "))
			}
			return nil
		}),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, args []string) error {
			keeper, err := b.Tokens()
			if err != nil {
				return err
			}
			created, err := keeper.Create(args[0], role, cmp.Or(time.Duration(expires)*time.Millisecond, 30*24*time.Hour))
			if err == nil {
				a.out.show(created, func() {
					a.out.line("%s", created.Secret)
					a.out.note("token %s (%s) lasts until %s, and cannot be shown again", created.ID, created.Role, moment(created.ExpiresAt))
				})
			}
			return err
		}),
	}
	choice(command, command.Flags(), &role, "role", "", "what its bearer may do", tokens.Roles()...)
	command.Flags().Var(milliseconds(&expires), "expires", "let it lapse after this `DURATION` (default 720h)")
	return command
}

func (a *app) listTokensCommand() *cobra.Command {
	options := listing{none: "there are none; `cap tokens create` makes one"}
	var all bool
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the active tokens",
		Long:    "A postdated token is listed too. It was made while the clock ran ahead, and will work when that time comes: revoke it.",
		Example: "  cap tokens list --all",
		Args:    operands(0, 0),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, _ []string) error {
			keeper, err := b.Tokens()
			if err != nil {
				return err
			}
			found, err := keeper.Log.Tokens("")
			if err != nil {
				return err
			}
			return a.listTokens(options, slices.DeleteFunc(found, func(t *ledger.Token) bool { return !all && !ledger.Outstanding(t.State) }))
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "list expired and revoked ones too")
	options.register(command)
	return command
}

func (a *app) revokeTokensCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke ID|NAME",
		Short:   "End a token, or all of a name's, from the next request on",
		Example: "  cap tokens revoke bot",
		Args:    operands(1, 1),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, args []string) error {
			revoked, err := b.RevokeTokens(args[0])
			if err != nil {
				return err
			}
			return a.listTokens(listing{sanitize: "none"}, revoked)
		}),
	}
}

func (a *app) listTokens(options listing, found []*ledger.Token) error {
	return a.out.list(options, []string{"id", "name", "role", "state", "expires"}, rowsOf(found, func(t *ledger.Token) []string {
		return []string{t.ID, t.Name, t.Role, t.State, moment(t.ExpiresAt)}
	}))
}
