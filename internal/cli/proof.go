package cli

import (
	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
)

// proofCommands are those of `cap receipts` that prove the log.
func (a *app) proofCommands() []*cobra.Command { return []*cobra.Command{a.verifyReceiptsCommand()} }

func (a *app) verifyReceiptsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "verify",
		Short:   "Check that no record was changed, removed or reordered",
		Example: "  cap receipts verify",
		Args:    cobra.NoArgs,
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, _ []string) error {
			report, err := b.VerifyReceipts()
			if err == nil {
				a.out.show(report, func() {
					t := newTable(a.out.stdout)
					defer t.end()
					t.field("verified", plain(report.Records)+" records")
					t.field("root", report.Root)
					t.field("key", report.Key)
				})
			}
			return err
		}),
	}
}
