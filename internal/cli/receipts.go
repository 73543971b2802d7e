package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

func (a *app) receiptsCommand() *cobra.Command {
	return group("receipts", "Query, verify and replay the signed log",
		a.verifyReceiptsCommand(), a.exportCommand(), a.checkpointCommand(), a.keyCommand(), a.rotateKeyCommand(),
		a.listReceiptsCommand(), a.summaryCommand(), a.showReceiptCommand(), a.recordsCommand(), a.recordedPolicyCommand(), a.replayCommand(), a.reconcileCommand())
}

func (a *app) withAudit(do func(*cobra.Command, *broker.Audit, []string) error) func(*cobra.Command, []string) error {
	return a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
		audit, err := b.Audit("")
		if err != nil {
			return err
		}
		return do(command, audit, args)
	})
}

// receiptDocument is the receipt as it is stored, with any later reconciliation.
func receiptDocument(entry *ledger.Entry) any {
	if entry.Reconciliation == nil {
		return json.RawMessage(entry.Bytes)
	}
	return struct {
		*receipts.Receipt
		Reconciliation *receipts.Reconciliation `json:"reconciliation"`
	}{entry.Receipt, entry.Reconciliation}
}

func completeReceiptID(_ *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	b, err := broker.Open(broker.Config{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	defer b.Close()
	for entry, err := range b.Receipts(ledger.Query{Limit: 20}) {
		if err == nil && len(args) == 0 {
			ids = append(ids, entry.Receipt.ID)
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (a *app) reconcileCommand() *cobra.Command {
	var outcome, note string
	command := &cobra.Command{
		Use:               "reconcile ID --state completed|failed",
		Short:             "Record how an unknown run really ended",
		Long:              "Reconcile appends what you have established. The receipt stays as it is, and nothing is run again.",
		Example:           `  cap receipts reconcile 4f2a9c --state completed --note "the upload is in the bucket"`,
		Args:              operands(1, 1),
		ValidArgsFunction: completeReceiptID,
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, args []string) error {
			if outcome == "" {
				return fault.New(fault.Usage, "say how the run ended").WithHint("add --state completed or --state failed")
			}
			entry, err := b.Reconcile(broker.ReconcileRequest{ReceiptID: args[0], State: receipts.State(outcome), Note: note})
			if err == nil {
				a.out.show(receiptDocument(entry), func() { writeReceipt(a.out.stdout, entry, ledger.Verdict{}) })
			}
			return err
		}),
	}
	choice(command, command.Flags(), &outcome, "state", "", "how it ended", string(receipts.Completed), string(receipts.Failed))
	command.Flags().StringVar(&note, "note", "", "`TEXT` on how that was established")
	return command
}
