package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/receipts/ledger"
)

func (a *app) summaryCommand() *cobra.Command {
	var filter ledger.Filter
	command := &cobra.Command{
		Use:     "summary",
		Short:   "Count the receipts that match, by state, reason, actor, locator and time",
		Long:    "Summary takes the filters of list. As text it names the ten largest of each kind, and as JSON all.",
		Example: "  cap receipts summary --since 7d\n  cap receipts summary --state rejected --output json",
		Args:    operands(0, 0),
		RunE: a.withAudit(func(command *cobra.Command, audit *broker.Audit, _ []string) error {
			summary, err := audit.Summary(command.Context(), filter, time.Now())
			if err == nil {
				a.out.show(summary, func() { writeSummary(a.out.stdout, summary) })
			}
			return err
		}),
	}
	filterFlags(command, &filter)
	return command
}

func writeSummary(out io.Writer, summary *ledger.Summary) {
	t := newTable(out)
	defer t.end()
	if summary.Total == 1 {
		t.row("1 receipt")
	} else {
		t.row(fmt.Sprint(summary.Total, " receipts"))
	}
	if summary.Total == 0 {
		return
	}
	width := len(strconv.Itoa(summary.Total))
	t.counts("state", summary.States, width)
	t.counts("reason", summary.Reasons, width)
	t.counts("actor", summary.Actors, width)
	t.counts("locator", summary.Locators, width)
	t.chart(summary, width)
}

func (t table) counts(name string, counts []ledger.Count, width int) {
	const mostShown = 10
	if len(counts) == 0 {
		return
	}
	t.row()
	t.row("By " + name)
	others := 0
	for i, count := range counts {
		if i < mostShown {
			t.row(fmt.Sprintf("  %*d  %s", width, count.Count, count.Value))
		} else {
			others += count.Count
		}
	}
	if others > 0 {
		t.row(fmt.Sprintf("  %*d  (%d more)", width, others, len(counts)-mostShown))
	}
}

// chart leaves out the periods in which nothing happened.
func (t table) chart(summary *ledger.Summary, width int) {
	const longestBar = 40
	layout, tallest := time.DateOnly, 0
	if summary.Period == "minute" || summary.Period == "hour" {
		layout = "2006-01-02 15:04"
	}
	for _, bucket := range summary.Buckets {
		tallest = max(tallest, bucket.Total)
	}
	t.row()
	t.row("By " + summary.Period)
	for _, bucket := range summary.Buckets {
		if bucket.Total > 0 {
			bar := strings.Repeat("█", (bucket.Total*longestBar+tallest-1)/tallest)
			t.row(fmt.Sprintf("  %*d  %s  %s", width, bucket.Total, bucket.Start.Format(layout), bar))
		}
	}
}
