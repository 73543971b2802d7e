package cli

import (
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
	"github.com/capbroker/capbroker/workload"
)

// shortID is enough of an id to tell millions apart.
const shortID = 12

func (a *app) listReceiptsCommand() *cobra.Command {
	var options listing
	var filter ledger.Filter
	command := &cobra.Command{
		Use:   "list",
		Short: "List the receipts that match, newest first",
		Long:  "A receipt must match every filter. A filter that is repeated matches any of its values, and * stands for any text.",
		Example: `  cap receipts list --since 7d --state ran
  cap receipts list --package urllib3==2.2.1
  cap receipts list --host '*.example.com' --limit 0 --output ndjson --fields id,actor,observed.hosts
  cap receipts list --follow --state rejected`,
		Args: operands(0, 0),
	}
	filterFlags(command, &filter)
	follow := command.Flags().BoolP("follow", "f", false, "list oldest first, and go on as receipts are added")
	limit := limitFlag(command)
	options.register(command)
	command.RunE = a.withAudit(func(command *cobra.Command, audit *broker.Audit, _ []string) error {
		heading, cells := receiptColumns(filter)
		shape := func(entry *ledger.Entry) row { return row{receiptDocument(entry), cells(entry)} }
		if *follow {
			options.live = widths{"STATE": len("rejected (approval_required)"), "ACTOR": 12, "APPROVER": 12}
			return a.out.list(options, heading, rowsFrom(audit.Follow(command.Context(), filter, int(*limit)), shape))
		}
		return a.listNewest(command, options, heading, *limit, func(most int) iter.Seq2[row, error] {
			return rowsFrom(audit.Receipts(command.Context(), ledger.Query{Filter: filter, Limit: most}), shape)
		})
	})
	return command
}

func limitFlag(command *cobra.Command) *uint32 {
	return command.Flags().Uint32("limit", 20, "list at most this `NUMBER`; 0 lists all")
}

// listNewest says so when the default limit cuts a list short, or a table has no rows.
func (a *app) listNewest(command *cobra.Command, options listing, heading []string, limit uint32, rows func(most int) iter.Seq2[row, error]) error {
	most, found := int(limit), uint32(0)
	if !command.Flags().Changed("limit") {
		most++
	}
	options.none = "nothing in the log matches"
	err := a.out.list(options, heading, func(yield func(row, error) bool) {
		for row, err := range rows(most) {
			if found++; limit > 0 && found > limit && err == nil || !yield(row, err) {
				return
			}
		}
	})
	if err == nil && limit > 0 && found > limit {
		a.out.note("these are the newest %d, and there are more; --limit 0 lists all", limit)
	}
	return err
}

// receiptColumns adds a column for what a filter asks about, if the usual ones do not show it.
func receiptColumns(filter ledger.Filter) (heading []string, cells func(*ledger.Entry) []string) {
	heading = []string{"id", "started", "state", "actor", "approver", "locator"}
	var extras []func(*receipts.Receipt) []string
	add := func(name string, wanted bool, cell func(*receipts.Receipt) []string) {
		if wanted {
			heading, extras = append(heading, name), append(extras, cell)
		}
	}
	add("matched", len(filter.Package)+len(filter.Digest) > 0, func(r *receipts.Receipt) (found []string) {
		for _, m := range filter.Materials(r) {
			// A wheel's bytecode has the wheel's name.
			if m.Role != workload.Support || len(found) == 0 {
				found = append(found, strings.TrimPrefix(packageName(m.PURL), "pkg:")+" ("+string(m.Role)+")")
			}
		}
		return found
	})
	add("hosts", len(filter.Host)+len(filter.Blocked) > 0, contacts)
	add("why", len(filter.Reason) > 0 || len(filter.State) > 0 && !strings.EqualFold(filter.State[0], "ran") && !strings.EqualFold(filter.State[0], "completed"),
		func(r *receipts.Receipt) []string { return []string{why(r)} })
	return heading, func(entry *ledger.Entry) []string {
		r, approver := entry.Receipt, "-"
		if r.Approval != nil {
			approver = r.Approval.Approver
		}
		cells := []string{abbreviated(r.ID), moment(r.StartedAt), state(entry), r.Actor, approver, called(r)}
		for _, extra := range extras {
			cells = append(cells, text.Shorten(strings.Join(extra(r), ", "), 200))
		}
		return cells
	}
}

func abbreviated(id string) string { return id[:min(shortID, len(id))] }

func called(r *receipts.Receipt) string {
	if r.Ability != nil {
		return r.Ability.ID
	}
	return strings.TrimSpace(r.Locator + " " + r.Symbol)
}

// why leaves out the artifact's name, which its row already has.
func why(r *receipts.Receipt) string { return strings.TrimPrefix(r.Error, r.ImmutableArtifact+" ") }

func contacts(r *receipts.Receipt) (found []string) {
	for _, contact := range r.Observed.Hosts {
		found = append(found, contact.Destination+" ("+contact.Outcome+")")
	}
	if len(found) == 0 {
		for _, to := range r.Grants.Net {
			found = append(found, to.String()+" (granted, use unknown)")
		}
	}
	return found
}
