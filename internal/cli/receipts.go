package cli

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// shortID is enough of an id to tell millions apart.
const shortID = 12

func (a *app) receiptsCommand() *cobra.Command {
	return group("receipts", "Read and verify the signed log",
		append(a.proofCommands(), a.listReceiptsCommand(), a.showReceiptCommand(), a.reconcileCommand())...)
}

func (a *app) listReceiptsCommand() *cobra.Command {
	var options listing
	var limit uint
	command := &cobra.Command{
		Use:     "list",
		Short:   "List receipts, newest first",
		Example: "  cap receipts list\n  cap receipts list --limit 0 --output ndjson --fields id,state,immutableArtifact",
		Args:    cobra.NoArgs,
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, _ []string) error {
			return a.out.list(options, []string{"id", "started", "state", "actor", "locator"}, func(yield func(row, error) bool) {
				for entry, err := range b.Receipts(ledger.Query{Limit: int(limit)}) {
					if err != nil {
						yield(row{}, err)
						return
					}
					if !yield(row{receiptDocument(entry), receiptCells(entry)}, nil) {
						return
					}
				}
			})
		}),
	}
	command.Flags().UintVar(&limit, "limit", 20, "list at most this `NUMBER`; 0 lists all")
	options.register(command)
	return command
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

func (a *app) showReceipt(entry *ledger.Entry, err error) error {
	if err == nil {
		a.out.show(receiptDocument(entry), func() { writeReceipt(a.out.stdout, entry) })
	}
	return err
}

func receiptCells(entry *ledger.Entry) []string {
	r := entry.Receipt
	return []string{r.ID[:min(shortID, len(r.ID))], moment(r.StartedAt), state(entry), r.Actor, strings.TrimSpace(r.Locator + " " + r.Symbol)}
}

func (a *app) showReceiptCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show ID",
		Short:             "Show one receipt, by the start of its id",
		Example:           "  cap receipts show 4f2a9c",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeReceiptID,
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, args []string) error {
			return a.showReceipt(b.Receipt(args[0]))
		}),
	}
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
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeReceiptID,
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, args []string) error {
			if outcome == "" {
				return fault.New(fault.Usage, "say how the run ended").WithHint("add --state completed or --state failed")
			}
			return a.showReceipt(b.Reconcile(args[0], receipts.State(outcome), note))
		}),
	}
	choice(command, command.Flags(), &outcome, "state", "", "how it ended", string(receipts.Completed), string(receipts.Failed))
	command.Flags().StringVar(&note, "note", "", "`TEXT` on how that was established")
	return command
}
