package web

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

const (
	formTime = "2006-01-02T15:04"
	// A filter has no word for all time, as a page must: here, no since means the last week.
	usualSince, allTime = "7d", "all"
)

type runsView struct {
	Query query
	// Fields are the filters that the form keeps folded away.
	Fields  []field
	Problem *fault.Error

	Total  int
	States []ledger.Count
	Period string
	Chart  chart

	Runs []*ops.Record
	// Older links to the next page. Paged says that this one is not the first.
	Older string
	Paged bool
}

type field struct{ Name, Label, Value, Example, Help string }

func (r runsView) Since() string { return cmp.Or(r.Query.Get("since"), usualSince) }

// Narrowed lists the folded filters that are in force.
func (r runsView) Narrowed() []field {
	return slices.DeleteFunc(slices.Clone(r.Fields), func(f field) bool {
		return f.Value == "" || f.Name == "since" && slices.Contains([]string{"1h", "24h", usualSince, "30d", allTime}, f.Value)
	})
}

// called is what a person would call the thing that a receipt is for.
func called(r *receipts.Receipt) string {
	if r.Ability != nil {
		return r.Ability.ID
	}
	return r.Locator
}

func (v *visit) runs() error {
	var names []string
	var view runsView
	examples := map[string]string{
		"since": "7d or 2026-03-01", "until": "yesterday", "reason": "policy_denied", "substrate": "pypi", "package": "urllib3@2.2.1",
		"digest": "sha256:…", "effect": "network.connect", "host": "*.example.com", "blocked": "*", "policy": "sha256:…",
	}
	for _, option := range ledger.FilterOptions() {
		names = append(names, option.Name)
		if !slices.Contains([]string{"locator", "actor", "state"}, option.Name) {
			label := cmp.Or(map[string]string{"host": "host reached", "blocked": "host not reached"}[option.Name], words(option.Name))
			help := "Runs " + strings.ToLower(strings.ReplaceAll(option.Usage, "`", ""))
			view.Fields = append(view.Fields, field{option.Name, capital(label), v.field(option.Name), examples[option.Name], help})
		}
	}
	view.Query, view.Paged = v.queryOf("", names...), v.field("before") != ""
	if text := view.Query.Get("locator"); len(text) >= 8 && strings.Trim(text, "0123456789abcdef") == "" {
		if record, err := do[ops.Record](v, "receipt", ops.ReceiptRequest{ID: text}); err == nil {
			return v.goTo("receipts/"+record.ID, "")
		}
	}
	status := http.StatusOK
	if err := v.findRuns(&view); fault.Is(err, fault.Usage) {
		status, view.Problem = http.StatusBadRequest, fault.From(err)
	} else if err != nil {
		return err
	}
	v.showWith(status, "runs", "Runs", view)
	return nil
}

func (v *visit) findRuns(view *runsView) error {
	const perPage = 50
	form := maps.Clone(view.Query.values)
	if since := view.Query.Get("since"); since == allTime {
		form.Del("since")
	} else if since == "" && !form.Has("until") {
		form.Set("since", usualSince)
	}
	if text := form.Get("locator"); text != "" && !strings.Contains(text, "*") {
		form["locator"] = []string{text, "*" + text + "*"}
	}
	filter, err := ledger.ParseFilter(form, time.Now().UTC())
	if err != nil {
		return err
	}
	page, err := do[ops.Records](v, "receipts", ops.ReceiptsRequest{Filter: filter, Limit: perPage + 1, Before: v.field("before")})
	if err != nil {
		return err
	}
	if view.Runs = page.Receipts; len(view.Runs) > perPage {
		view.Runs, view.Older = view.Runs[:perPage], view.Query.With("before", view.Runs[perPage-1].ID)
	}
	summary, err := v.service.Summary(v.r.Context(), v.caller, filter)
	if err != nil {
		return err
	}
	view.Period, view.Chart = summary.Period, draw(summary, view.Query)
	// The totals choose the state, so they count every one.
	if len(filter.State) > 0 {
		filter.State = nil
		if summary, err = v.service.Summary(v.r.Context(), v.caller, filter); err != nil {
			return err
		}
	}
	view.Total = summary.Total
	for _, state := range states() {
		total := ledger.Count{Value: string(state)}
		for _, bucket := range summary.Buckets {
			total.Count += bucket.States[state]
		}
		view.States = append(view.States, total)
	}
	return nil
}
