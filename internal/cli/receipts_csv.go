package cli

import (
	"encoding/csv"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/receipts/ledger"
)

const csvHeading = "id,index,startedAt,endedAt,state,reconciled,reason,exitCode,actor,approver,approvalMethod,policy," +
	"substrate,locator,symbol,immutableArtifact,materials,isolation,effects,hosts,runId,threadId,inputDigest,outputDigest,error"

func writeCSV(to io.Writer, entries iter.Seq2[*ledger.Entry, error]) error {
	out := csv.NewWriter(to)
	if err := out.Write(strings.Split(csvHeading, ",")); err != nil {
		return err
	}
	for entry, err := range entries {
		if err != nil {
			return err
		}
		cells := csvCells(entry)
		for i := range cells {
			cells[i] = spreadsheetText(cells[i])
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func csvCells(entry *ledger.Entry) []string {
	r := entry.Receipt
	var (
		reconciled, exitCode, approver, method, policy string
		materials, effects, hosts                      []string
	)
	if entry.Reconciliation != nil {
		reconciled = string(entry.Reconciliation.State)
	}
	if r.ExitCode != nil {
		exitCode = strconv.Itoa(*r.ExitCode)
	}
	if r.Approval != nil {
		approver, method = r.Approval.Approver, r.Approval.Method
	}
	if r.Policy != nil {
		policy = r.Policy.Answer
	}
	for _, material := range r.Materials {
		materials = append(materials, material.PURL)
	}
	for _, effect := range r.Authority.Effects {
		effects = append(effects, string(effect))
	}
	for _, contact := range r.Observed.Hosts {
		hosts = append(hosts, contact.Outcome+":"+contact.Destination)
	}
	// Of one width, so that times sort as text.
	const milliseconds = "2006-01-02T15:04:05.000Z07:00"
	return []string{
		r.ID, strconv.FormatInt(entry.Index, 10), r.StartedAt.Format(milliseconds), r.EndedAt.Format(milliseconds),
		string(r.State), reconciled, string(r.Reason), exitCode, r.Actor, approver, method, policy,
		r.Substrate, r.Locator, r.Symbol, r.ImmutableArtifact, strings.Join(materials, " "), r.Isolation,
		strings.Join(effects, " "), strings.Join(hosts, " "), r.RunID, r.ThreadID, string(r.InputDigest), string(r.OutputDigest), r.Error,
	}
}

// formulaStart also matches after a separator, because where a spreadsheet
// expects semicolons it starts a cell at each, whatever the quotes say.
var formulaStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[;,])([\pZ"]*[-=+@－＝＋＠])`) })

// spreadsheetText is one line that no spreadsheet takes for a formula, and that fits a cell.
func spreadsheetText(cell string) string {
	const mostBytes = 32_000
	cell = formulaStart().ReplaceAllString(text.Inert(cell), "$1'$2")
	if len(cell) > mostBytes {
		return strings.ToValidUTF8(cell[:mostBytes], "") + "…"
	}
	return cell
}
