package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/callflags"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

func (a *app) verifyReceiptsCommand() *cobra.Command {
	var keys, checkpoints []string
	command := &cobra.Command{
		Use:   "verify [FILE...]",
		Short: "Check that no record was changed, removed or reordered",
		Long: "Verify checks this broker's log, or else each FILE: a bundle or an attestation from any broker, or -\n" +
			"for stdin. Files need --key, and no CAP_HOME. Only a checkpoint that was kept elsewhere can expose\n" +
			"a log that the key's own holder truncated or rewrote.",
		Example: "  cap receipts verify\n" +
			"  cap receipts verify audit.bundle --key broker.pub --checkpoint checkpoints\n" +
			"  cap receipts verify east.bundle west.bundle --key east.pub --key west.pub",
		RunE: func(command *cobra.Command, files []string) error {
			trust, err := broker.ReadTrust(keys, checkpoints)
			if err != nil {
				return err
			}
			if len(files) > 0 {
				return a.verifyExports(command, files, trust)
			}
			return a.withBroker(func(command *cobra.Command, b *broker.Broker, _ []string) error {
				report, err := b.VerifyReceipts(command.Context(), trust)
				if err == nil {
					a.out.show(report, func() { a.writeReport("", report) })
				}
				return err
			})(command, nil)
		},
	}
	command.Flags().Var(callflags.List{Values: &keys}, "key", "trust only this public `KEY`, or a file of them; repeatable")
	command.Flags().Var(callflags.List{Values: &checkpoints}, "checkpoint", "the log must extend the checkpoints in this `FILE`; repeatable")
	return command
}

func (a *app) verifyExports(command *cobra.Command, files []string, trust receipts.Trust) error {
	verdicts, err := broker.VerifyExports(command.Context(), files, trust)
	if err != nil {
		return err
	}
	a.out.show(verdicts, func() {
		failed := 0
		for i, verdict := range verdicts.Files {
			if i > 0 {
				a.out.line("")
			}
			if verdict.Error == nil {
				a.writeReport(verdict.File, *verdict.Report)
				continue
			}
			failed++
			a.out.failure(fault.From(fmt.Errorf("%s: %w", verdict.File, verdict.Error)))
		}
		switch {
		case failed == 0 && verdicts.Error != nil:
			a.out.failure(verdicts.Error)
		case failed > 0 && len(files) > 1:
			a.out.note("%d of %d files did not verify", failed, len(files))
		}
	})
	if verdicts.Error != nil {
		return exitStatus(failureStatus(command, verdicts.Error))
	}
	return nil
}

func (a *app) writeReport(file string, report receipts.Report) {
	t := newTable(a.out.stdout)
	defer t.end()
	t.field("file", file)
	if r := report.Receipt; r != nil {
		t.field("verified", fmt.Sprintf("receipt %s, in a log of %d records", r.ID, report.Records))
		t.field("says", fmt.Sprintf("%s, %s, by %s at %s", r.ImmutableArtifact, r.State, r.Actor, moment(r.StartedAt)))
	} else {
		t.field("verified", plain(report.Records)+" records")
	}
	t.field("root", report.Root)
	t.field("key", report.Key)
	if report.TrustedKey != report.Key {
		t.field("trusted", report.TrustedKey, "which is retired: whoever kept its secret could forge all this, so get the current key from the broker")
	}
	switch {
	case report.Witnessed != nil:
		t.field("checkpoint", fmt.Sprintf("the first %d records are as they were when it was kept", *report.Witnessed))
	case report.Receipt == nil:
		t.field("checkpoint", "none was given, so newer records may have been cut off")
	}
}
