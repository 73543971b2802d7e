package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/callflags"
	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

func (a *app) recordsCommand() *cobra.Command {
	var options listing
	var query ledger.FactQuery
	command := &cobra.Command{
		Use:     "records",
		Short:   "List the log's approvals, revocations, tokens, policies and other records",
		Long:    "Records lists all that is not a receipt, newest first. `cap receipts show` takes their ids too.",
		Example: "  cap receipts records --since 30d\n  cap receipts records --kind approval,revocation --actor alice",
		Args:    operands(0, 0),
	}
	kinds, flags := ledger.FactKinds(), command.Flags()
	flags.Var(callflags.Value(func(value string) error {
		query.Kinds = append(query.Kinds, strings.Split(strings.ToLower(strings.ReplaceAll(value, " ", "")), ",")...)
		return nil
	}), "kind", "of these `KINDS`: "+strings.Join(kinds, ", "))
	_ = command.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp))
	filterFlags(command, &query.Filter, "since", "until", "actor")
	flags.Lookup("actor").Usage = "made by this `NAME`"
	for _, name := range []string{"since", "until"} {
		flags.Lookup(name).Usage = strings.Replace(flags.Lookup(name).Usage, "started", "made", 1)
	}
	limit := limitFlag(command)
	options.register(command)
	command.RunE = a.withAudit(func(command *cobra.Command, audit *broker.Audit, _ []string) error {
		return a.listNewest(command, options, []string{"id", "at", "by", "what"}, *limit, func(most int) iter.Seq2[row, error] {
			query.Limit = most
			return rowsFrom(audit.Records(command.Context(), query), func(fact *ledger.Fact) row { return row{fact, factCells(fact)} })
		})
	})
	return command
}

func factCells(fact *ledger.Fact) []string {
	// Approvals of one call share the start of their ids.
	id, at := fact.ID[:min(len(fact.ID), len(fact.Kind+"-")+shortID+4)], "-"
	if !fact.At.IsZero() {
		at = moment(fact.At)
	}
	return []string{id, at, cmp.Or(fact.Actor, "-"), text.Shorten(describeFact(fact), 200)}
}

// describeFact is empty for a kind that it does not know, which show still spells out.
func describeFact(fact *ledger.Fact) string {
	var p struct {
		Method, Actor, Locator, Symbol, Name, Role, State, Note, Path, Digest, Next, Index, Key string
		ApprovalID, ReceiptID, TokenID, RunID, Action, BinderID                                 string
		ExpiresAt                                                                               time.Time
	}
	_ = json.Unmarshal(fact.Payload, &p)
	approval, receipt := p.ApprovalID[:min(len(p.ApprovalID), shortID+4)], abbreviated(p.ReceiptID)
	return strings.TrimSuffix(map[string]string{
		receipts.KindApproval:        fmt.Sprintf("%s, until %s: %s may run %s", p.Method, moment(p.ExpiresAt), p.Actor, strings.TrimSpace(p.Locator+" "+p.Symbol)),
		receipts.KindSpending:        fmt.Sprintf("run %s used up approval %s", receipt, approval),
		receipts.KindRevocation:      "revoked approval " + approval,
		receipts.KindRefusal:         fmt.Sprintf("refused call %s: %s", receipt, p.Note),
		receipts.KindToken:           fmt.Sprintf("%s is an %s until %s", p.Name, p.Role, moment(p.ExpiresAt)),
		receipts.KindTokenRevocation: "revoked token " + p.TokenID,
		receipts.KindPolicy:          fmt.Sprintf("%s came into force, from %s", p.Digest[:min(len(p.Digest), len("sha256:")+shortID)], p.Path),
		receipts.KindKeyRotation:     "the signing key is now " + p.Next,
		receipts.KindInstallation:    fmt.Sprintf("installed %s from %s", p.Locator, p.Index),
		receipts.KindBinderChange:    fmt.Sprintf("%s the binder %s: %s", p.Action, p.BinderID, p.Digest),
		receipts.KindReconciliation:  fmt.Sprintf("run %s in fact %s: %s", receipt, p.State, p.Note),
		receipts.KindClaim:           fmt.Sprintf("run %s took the idempotency key %s", receipt, p.Key),
		receipts.KindWorkflowStart:   fmt.Sprintf("%s started, with the run id %s", p.Name, p.RunID),
		receipts.KindWorkflowEnd:     fmt.Sprintf("%s ended: %s", p.Name, p.State),
	}[fact.Kind], ": ")
}

func writeFact(out io.Writer, fact *ledger.Fact) {
	t := newTable(out)
	defer t.end()
	t.field("record", fmt.Sprintf("%s, number %d of the log", fact.ID, fact.Index))
	t.field("what", describeFact(fact))
	var members map[string]any
	_ = json.Unmarshal(fact.Payload, &members)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if source, ok := members[name].(string); ok && strings.Contains(source, "\n") {
			t.field(name, inputLines([]byte(source))...)
		} else {
			t.field(name, metadataLines(members[name])...)
		}
	}
}

func (a *app) recordedPolicyCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "policy RECEIPT_ID|DIGEST",
		Short:             "Print the policy that decided a call, as it was then",
		Long:              "Into a file or a pipe, policy writes the exact bytes that the digest is of.",
		Example:           "  cap receipts policy 4f2a9c\n  cap receipts policy sha256:9b1c07e2d5aa | diff - policy.cedar",
		Args:              operands(1, 1),
		ValidArgsFunction: completeReceiptID,
		RunE: a.withAudit(func(command *cobra.Command, audit *broker.Audit, args []string) error {
			policy, err := audit.Policy(command.Context(), args[0])
			if err != nil {
				return err
			}
			a.out.show(policy, func() {
				if !isTerminal(os.Stdout) {
					_, _ = a.out.stdout.Write(policy.Source())
					return
				}
				source, _ := text.Decode(policy.Source())
				for line := range strings.Lines(string(source)) {
					a.out.line("%s", strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
				}
			})
			return nil
		}),
	}
}
