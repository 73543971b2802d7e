package cli

import (
	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/store"
)

func (a *app) storeCommand() *cobra.Command {
	return group("store", "Look after downloaded and unpacked content", a.listStoreCommand(), a.verifyStoreCommand(), a.collectStoreCommand())
}

func (a *app) listStoreCommand() *cobra.Command {
	var options listing
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the store, most recently used first",
		Example: "  cap store list",
		Args:    operands(0, 0),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, _ []string) error {
			stored, err := b.ListStore()
			if err != nil {
				return err
			}
			err = a.out.list(options, []string{"kind", "id", "size", "last used"}, rowsOf(stored.Items, itemCells))
			if a.out.format == formatText {
				a.out.note("%s on disk, counting shared files once", byteSize(stored.Bytes))
			}
			return err
		}),
	}
	options.register(command)
	return command
}

func itemCells(item store.Item) []string {
	used := moment(item.LastUsed)
	if item.InUse {
		used = "in use"
	}
	return []string{string(item.Kind), item.ID, byteSize(item.Bytes), used}
}

func (a *app) verifyStoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "verify",
		Short:   "Rehash the store, and take what is damaged out of use",
		Example: "  cap store verify",
		Args:    operands(0, 0),
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, _ []string) error {
			found, err := b.VerifyStore(command.Context())
			if err != nil {
				return err
			}
			a.out.show(found, func() {
				for _, damage := range found.Damaged {
					a.out.line("damaged %s %s: %s", damage.Kind, damage.ID, damage.Problem)
				}
				a.out.line("%d checked, %d damaged", found.Checked, len(found.Damaged))
				if len(found.Damaged) > 0 {
					a.out.note("the next run that needs them will fetch or unpack them again")
				}
			})
			return answer(len(found.Damaged) == 0)
		}),
	}
}

func (a *app) collectStoreCommand() *cobra.Command {
	budget := int64(10 << 30)
	command := &cobra.Command{
		Use:     "gc",
		Short:   "Remove the least recently used content until the rest fits a budget",
		Long:    "Gc is safe beside running jobs, and never touches receipts.",
		Example: "  cap store gc --budget 2GiB",
		Args:    operands(0, 0),
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, _ []string) error {
			collected, err := b.CollectStore(command.Context(), budget)
			if err == nil {
				a.out.show(collected, func() {
					a.out.line("%d removed, %s freed, %s kept", len(collected.Removed), byteSize(collected.FreedBytes), byteSize(collected.KeptBytes))
					if collected.Images > 0 {
						a.out.line("%d removed from the Docker engine's images", collected.Images)
					}
				})
			}
			return err
		}),
	}
	command.Flags().Var(size(&budget, 0), "budget", "the `SIZE` to keep; 0 removes all that is not in use (default 10GiB)")
	return command
}
