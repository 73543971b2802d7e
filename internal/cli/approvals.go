package cli

import (
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/pending"
	"github.com/capbroker/capbroker/receipts/ledger"
)

func (a *app) approveCommand() *cobra.Command {
	var standing, expires int64
	var yes bool
	command := &cobra.Command{
		Use:   "approve RECEIPT_ID",
		Short: "Approve a call that was refused for want of approval",
		Long: "Approve shows the call and signs an approval of exactly that: its actor, digest, input, grants and\n" +
			"limits. The call must then be made again. On a terminal, it asks first.",
		Example:           "  cap approve 4f2a9c\n  cap approve 4f2a9c --standing 8h",
		Args:              operands(1, 1),
		ValidArgsFunction: completeReceiptID,
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
			if standing > 0 && expires > 0 {
				return fault.New(fault.Usage, "--standing already says how long the approval lasts").WithHint("leave out --expires")
			}
			refused, err := b.Refused(args[0])
			if err != nil {
				return err
			}
			request := broker.ApproveRequest{ReceiptID: refused.Receipt.ID, Standing: standing > 0, Lasts: time.Duration(standing+expires) * time.Millisecond}
			if a.out.format == formatText {
				writeRefused(a.out.stdout, refused, request.Standing)
			}
			if !yes && a.canAsk() {
				if err := a.confirm(command.Context(), "Approve it?"); err != nil {
					return err
				}
			}
			approval, err := b.Approve(request)
			if err == nil {
				a.out.show(map[string]any{"approval": approval, "call": refused}, func() {
					a.out.line("Approved as %s (%s) until %s. The call can now be made again.", approval.ID, approval.Method, moment(approval.ExpiresAt))
				})
			}
			return err
		}),
	}
	command.Flags().Var(milliseconds(&standing), "standing", "cover any arguments and input, any number of times, for this `DURATION`")
	command.Flags().Var(milliseconds(&expires), "expires", "let a single-use approval lapse after this `DURATION` (default 1h)")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return command
}

func writeRefused(out io.Writer, refused *broker.Refused, standing bool) {
	r, t := refused.Receipt, newTable(out)
	defer t.end()
	t.field("actor", r.Actor)
	t.field("asked", moment(r.StartedAt))
	t.field("locator", r.Locator)
	t.field("artifact", r.ImmutableArtifact)
	t.field("with", materials(r.Materials)...)
	t.field("provenance", provenance(r.Provenance)...)
	t.field("calls", r.Symbol)
	if payload := refused.Payload; payload == nil {
		t.field("payload", "NOT SHOWN: it is too large or no longer kept")
		t.field("arguments", r.Streams["args"].Digest.String())
		t.field("input", r.InputDigest.String())
	} else {
		t.field("arguments", commandLine(payload.Args))
		t.payload(*payload)
	}
	t.field("effects", effects(r.Authority.Effects))
	t.field("grants", grants(r.Grants)...)
	t.field("limits", limits(r.Limits))
	t.field("because", strings.TrimPrefix(r.Error, r.ImmutableArtifact+" needs approval: "))
	if standing {
		t.field("covers", "any arguments and input")
	}
}

// payload shows what a caller gave, besides arguments.
func (t table) payload(payload pending.Payload) {
	t.field("input", inputLines(payload.Input)...)
	t.field("stdin", inputLines(payload.Stdin)...)
	for _, name := range slices.Sorted(maps.Keys(payload.Env)) {
		t.field("variable", name+"="+payload.Env[name])
	}
}

// inputLines marks each line, so that none can pass for a field.
func inputLines(input []byte) (lines []string) {
	const mostShown = 1 << 20
	if len(input) > mostShown {
		return []string{"NOT SHOWN: it is " + byteSize(int64(len(input)))}
	}
	if !utf8.Valid(input) {
		return []string{strconv.Quote(string(input))}
	}
	for line := range strings.Lines(string(input)) {
		lines = append(lines, "| "+strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func (a *app) approvalsCommand() *cobra.Command {
	return group("approvals", "List and revoke stored approvals, and refuse calls", a.listApprovalsCommand(), a.revokeCommand(), a.refuseCommand())
}

func (a *app) listApprovalsCommand() *cobra.Command {
	options := listing{none: "there are none; `cap receipts list --state rejected` shows the calls that were refused"}
	var all bool
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the active approvals, newest first",
		Long:    "A postdated approval is listed too. It was given while the clock ran ahead, and will count when that time comes: revoke it.",
		Example: "  cap approvals list --all",
		Args:    operands(0, 0),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, _ []string) error {
			approvals, err := b.Approvals(all)
			if err != nil {
				return err
			}
			return a.out.list(options, []string{"id", "state", "use", "until", "approver", "actor", "locator"}, rowsOf(approvals, approvalCells))
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "also list those that are spent, revoked or expired")
	options.register(command)
	return command
}

func approvalCells(a *broker.Approval) []string {
	// Approvals of one call share the start of their ids.
	return []string{a.ID[:shortID+4], a.State, a.Method, moment(a.ExpiresAt), a.Approver, a.Actor, strings.TrimSpace(a.Locator + " " + a.Symbol)}
}

func (a *app) revokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke ID",
		Short:   "End an approval, by the start of its id",
		Long:    "Revoke exits 1 if the approval has already been spent. A run that has begun goes on.",
		Example: "  cap approvals revoke 7c1e5b20d4a9",
		Args:    operands(1, 1),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, args []string) error {
			approval, err := b.Revoke(args[0], "")
			if err != nil {
				return err
			}
			a.out.show(approval, func() { a.out.line("approval %s is %s", approval.ID, approval.State) })
			return answer(approval.State == ledger.Revoked)
		}),
	}
}

func (a *app) refuseCommand() *cobra.Command {
	var note string
	command := &cobra.Command{
		Use:               "refuse RECEIPT_ID",
		Short:             "Say no to a call that asked for approval",
		Long:              "Refuse signs a record, after which the receipt cannot be approved. Its actor may still ask again.",
		Example:           `  cap approvals refuse 4f2a9c --note "use the staging host"`,
		Args:              operands(1, 1),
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
