package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

func (a *app) showReceiptCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show ID",
		Short:             "Show one receipt or other record, by the start of its id",
		Example:           "  cap receipts show 4f2a9c\n  cap receipts show approval-7c1e5b20d4a9",
		Args:              operands(1, 1),
		ValidArgsFunction: completeReceiptID,
		RunE: a.withAudit(func(_ *cobra.Command, audit *broker.Audit, args []string) error {
			if strings.Contains(args[0], "-") {
				fact, err := audit.Record(args[0])
				if err == nil {
					a.out.show(fact, func() { writeFact(a.out.stdout, fact) })
				}
				return err
			}
			entry, err := audit.Receipt(args[0])
			if err != nil {
				return err
			}
			verdict, err := audit.Verdict(entry.Receipt)
			if err == nil {
				a.out.show(receiptDocument(entry), func() { writeReceipt(a.out.stdout, entry, verdict) })
			}
			return err
		}),
	}
}

// writeReceipt has a paragraph for each question: how it ended, who allowed it, what ran,
// what it could do, what it did, and what held it.
func writeReceipt(out io.Writer, entry *ledger.Entry, verdict ledger.Verdict) {
	const labelWidth = 12
	r, t := entry.Receipt, table{tabwriter.NewWriter(out, labelWidth, 0, 2, ' ', 0)}
	defer t.end()
	t.outcome(entry)
	t.row()
	t.decision(r, verdict)
	t.row()
	t.content(r)
	t.row()
	t.field("effects", effects(r.Authority.Effects))
	t.field("grants", grants(r.Grants)...)
	t.field("limits", limits(r.Limits))
	if len(r.Streams)+len(r.Observed.Files)+len(r.Observed.Hosts) > 0 {
		t.row()
		t.observed(r)
	}
	if r.Isolation != "" {
		t.row()
		t.field("sandbox", r.Isolation)
		t.field("standby", r.Standby)
		t.field("controls", controls(r.Controls)...)
		if r.Usage != nil {
			t.field("usage", usage(*r.Usage))
		}
	}
}

func (t table) outcome(entry *ledger.Entry) {
	r := entry.Receipt
	t.field("receipt", r.ID)
	t.field("state", state(entry))
	if later := entry.Reconciliation; later != nil {
		t.field("reconciled", fmt.Sprintf("by %s at %s", later.Actor, moment(later.At)), later.Note)
	}
	t.field("error", strings.Split(why(r), "\n")...)
	if r.ExitCode != nil {
		t.field("exit code", strconv.Itoa(*r.ExitCode))
	}
	t.field("started", moment(r.StartedAt))
	t.field("run", r.RunID)
	t.field("thread", r.ThreadID)
	if r.Idempotency != nil {
		t.field("key", r.Idempotency.Key)
	}
}

func (t table) decision(r *receipts.Receipt, verdict ledger.Verdict) {
	t.field("actor", r.Actor)
	t.field("approved", approval(r.Approval))
	if later := verdict.Approval; later != nil {
		t.field("answer", fmt.Sprintf("approved by %s at %s (%s %s, now %s)", later.Approver, moment(later.CreatedAt), later.Method, later.ID, later.State))
	}
	if later := verdict.Refusal; later != nil {
		t.field("answer", fmt.Sprintf("refused by %s at %s", later.Approver, moment(later.At)), later.Note)
	}
	if r.Policy != nil {
		t.field("policy", fmt.Sprintf("%s (%s)", r.Policy.Answer, cmp.Or(strings.Join(r.Policy.Rules, ", "), "no rule")), r.Policy.Digest.String())
	}
}

func (t table) content(r *receipts.Receipt) {
	if r.Ability != nil {
		t.field("ability", fmt.Sprintf("%s@%s, contract %s", r.Ability.ID, r.Ability.Version, r.Ability.Digest))
	}
	t.field("locator", r.Locator)
	t.field("calls", r.Symbol)
	t.field("resolved", moment(r.ResolvedAt))
	t.field("artifact", r.ImmutableArtifact)
	t.field("with", materials(r.Materials)...)
	t.field("provenance", provenance(r.Provenance)...)
	t.field("binding", r.BindingDigest.String())
	t.field("evidence", r.Evidence...)
}

func (t table) observed(r *receipts.Receipt) {
	order := []string{"args", "input", "stdin", "result", "stdout", "stderr"}
	for _, name := range slices.SortedFunc(maps.Keys(r.Streams), func(a, b string) int { return slices.Index(order, a) - slices.Index(order, b) }) {
		if stream := r.Streams[name]; stream.Size == 0 {
			t.field(name, "empty")
		} else {
			t.field(name, fmt.Sprintf("%s (%s)", stream.Digest, byteSize(stream.Size)))
		}
	}
	for _, file := range r.Observed.Files {
		t.field(file.Change, strings.TrimSpace(fmt.Sprint(file.Path, " ", file.Digest)))
	}
	if r.Observed.FilesOmitted > 0 {
		t.field("changed", fmt.Sprint(r.Observed.FilesOmitted, " more files"))
	}
	for _, contact := range r.Observed.Hosts {
		t.field(contact.Outcome, describeContact(contact))
	}
	if r.Observed.HostsOmitted > 0 {
		t.field("refused", fmt.Sprint(r.Observed.HostsOmitted, " more attempts"))
	}
}
