package cli

import (
	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
)

func (a *app) refuseCommand() *cobra.Command {
	var note string
	command := &cobra.Command{
		Use:               "refuse RECEIPT_ID",
		Short:             "Say no to a call that asked for approval",
		Long:              "Refuse signs a record, after which the receipt cannot be approved. Its actor may still ask again.",
		Example:           `  cap approvals refuse 4f2a9c --note "use the staging host"`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeReceiptID,
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, args []string) error {
			refusal, err := b.Refuse(broker.RefuseRequest{ReceiptID: args[0], Note: note})
			if err == nil {
				a.out.show(refusal, func() { a.out.line("call %s is refused", refusal.ReceiptID) })
			}
			return err
		}),
	}
	command.Flags().StringVar(&note, "note", "", "`TEXT` on why, which the actor can read")
	return command
}
