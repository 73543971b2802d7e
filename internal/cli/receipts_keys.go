package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
)

func (a *app) checkpointCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "checkpoint",
		Short: "Print the log's signed size and root, to keep elsewhere",
		Long: "A checkpoint that is kept out of this machine's reach lets `cap receipts verify --checkpoint`\n" +
			"expose a log that was later truncated or rewritten. One file can hold many.",
		Example: "  cap receipts checkpoint >> /mnt/audit/checkpoints",
		Args:    operands(0, 0),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, _ []string) error {
			checkpoint, err := b.Checkpoint()
			if err == nil {
				a.out.show(checkpoint, func() { fmt.Fprint(a.out.stdout, checkpoint.Note) })
			}
			return err
		}),
	}
}

func (a *app) keyCommand() *cobra.Command {
	var asPEM, all bool
	command := &cobra.Command{
		Use:     "key",
		Short:   "Print the log's public key",
		Example: "  cap receipts key > broker.pub\n  cap receipts key --pem > cosign.pub",
		Args:    operands(0, 0),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, _ []string) error {
			keys, err := b.PublicKeys()
			if err != nil {
				return err
			}
			var document any = keys
			if !all {
				document, keys = keys[0], keys[:1]
			}
			a.out.show(document, func() {
				for _, key := range keys {
					if retired := key.Retirement; retired != nil {
						a.out.line("# retired %s by %s", moment(retired.At), retired.Actor)
					}
					if asPEM {
						fmt.Fprint(a.out.stdout, key.PEM)
					} else {
						a.out.line("%s", key.Key)
					}
				}
			})
			return nil
		}),
	}
	command.Flags().BoolVar(&asPEM, "pem", false, "print it as cosign takes it")
	command.Flags().BoolVar(&all, "all", false, "add the retired keys, newest first")
	return command
}

func (a *app) rotateKeyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rotate-key",
		Short: "Replace the log's signing key, and print the new public key",
		Long: "The old key signs one last record, which names the new one, and its secret is deleted. Every\n" +
			"receipt still verifies with either public key. Running servers follow without a restart.",
		Example: "  cap receipts rotate-key",
		Args:    operands(0, 0),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, _ []string) error {
			rotation, err := b.RotateKey()
			if err == nil {
				a.out.show(rotation, func() {
					a.out.line("%s", rotation.Next)
					a.out.note("give this key to whoever verifies the log, and back the log up again: an older backup has only the retired key")
				})
			}
			return err
		}),
	}
}
