package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger/internal/postings"
)

// Summary counts the receipts that match a filter. Each list has its largest count first.
type Summary struct {
	Total   int     `json:"total"`
	States  []Count `json:"states"`
	Reasons []Count `json:"reasons"`
	Actors  []Count `json:"actors"`
	// Locators counts an ability under its id.
	Locators []Count `json:"locators"`
	// Period is the length of each bucket: minute, hour, day, week, month or year.
	Period string `json:"period"`
	// Buckets are oldest first, with no gaps. They start at the filter's Since, if it has one.
	Buckets []Bucket `json:"buckets"`
}

// Count is how many receipts have a value.
type Count struct {
	Value string `json:"value"`
	Count int    `json:"count"`
}

// Bucket counts the receipts that started from Start and before End.
type Bucket struct {
	Start  time.Time              `json:"start"`
	End    time.Time              `json:"end"`
	Total  int                    `json:"total"`
	States map[receipts.State]int `json:"states"`
}

// tally is a Summary in the making.
type tally struct {
	fields map[int]map[string]int
	// minutes has, for each state, the count in each minute since 1970.
	minutes map[string]map[int64]int
}

// Summarize reads only the index. Its buckets follow the calendar of now's zone,
// and those of a filter with a Since and no Until go on to now.
func (l *Ledger) Summarize(ctx context.Context, filter Filter, now time.Time) (*Summary, error) {
	return l.SummarizeOwn(ctx, "", filter, now)
}

// SummarizeOwn counts only an owner's receipts, as a Query lists them.
func (l *Ledger) SummarizeOwn(ctx context.Context, owner string, filter Filter, now time.Time) (*Summary, error) {
	s, err := Query{Filter: filter, Owner: owner}.search()
	if err != nil {
		return nil, err
	}
	t := tally{fields: map[int]map[string]int{byState: {}, byReason: {}, byActor: {}, byName: {}}, minutes: map[string]map[int64]int{}}
	for found, err := range l.searchSegments(ctx, s) {
		if err == nil {
			err = found.explain(t.add(found))
		}
		if err = cmp.Or(ctx.Err(), l.explain(err)); err != nil {
			return nil, err
		}
	}
	summary := &Summary{
		States: ranked(t.fields[byState]), Reasons: ranked(t.fields[byReason]), Actors: ranked(t.fields[byActor]), Locators: ranked(t.fields[byName]),
	}
	for _, state := range summary.States {
		summary.Total += state.Count
	}
	summary.Period, summary.Buckets = t.buckets(filter, now)
	return summary, nil
}

func (t tally) add(found matches) error {
	times, err := found.Times()
	if err != nil {
		return err
	}
	matched := make([]bool, found.size)
	for _, offset := range found.offsets {
		matched[offset] = true
	}
	for field, counts := range t.fields {
		err = cmp.Or(err, found.Terms(field, func(term string, records postings.List) {
			if field == byState && t.minutes[term] == nil {
				t.minutes[term] = map[int64]int{}
			}
			count, minutes := 0, t.minutes[term]
			for offset := range records.Offsets {
				if !matched[offset] {
					continue
				}
				if count++; field == byState {
					minutes[times[offset]/time.Minute.Microseconds()]++
				}
			}
			if count > 0 {
				counts[term] += count
			}
		}))
	}
	return err
}

func ranked(counts map[string]int) []Count {
	all := make([]Count, 0, len(counts))
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		all = append(all, Count{value, counts[value]})
	}
	slices.SortStableFunc(all, func(a, b Count) int { return b.Count - a.Count })
	return all
}

func (t tally) buckets(filter Filter, now time.Time) (period string, buckets []Bucket) {
	var ends []int64
	if !filter.Since.IsZero() {
		ends = append(ends, filter.Since.Unix()/60, cmp.Or(filter.Until, now).Add(-time.Nanosecond).Unix()/60)
	}
	for _, minutes := range t.minutes {
		ends = slices.AppendSeq(ends, maps.Keys(minutes))
	}
	if len(ends) == 0 {
		return "day", []Bucket{}
	}
	at := func(minute int64) time.Time { return time.Unix(minute*60, 0).In(now.Location()) }
	first, last := at(slices.Min(ends)), at(slices.Max(ends))
	period, start := periodFor(first, last)
	for n := 0; !start(n).After(last); n++ {
		buckets = append(buckets, Bucket{Start: start(n), End: start(n + 1), States: map[receipts.State]int{}})
	}
	for state, minutes := range t.minutes {
		for minute, count := range minutes {
			after, _ := slices.BinarySearchFunc(buckets, at(minute).Add(time.Second), func(b Bucket, t time.Time) int { return b.Start.Compare(t) })
			bucket := &buckets[max(0, after-1)]
			bucket.Total += count
			bucket.States[receipts.State(state)] += count
		}
	}
	return period, buckets
}

// periodFor picks the shortest period that makes a chart of few enough bars, and says when the nth starts.
func periodFor(first, last time.Time) (name string, start func(n int) time.Time) {
	const mostBars, day = 96, 24 * time.Hour
	year, month, date := first.Date()
	midnight := func(y int, m time.Month, d int) time.Time { return time.Date(y, m, d, 0, 0, 0, 0, first.Location()) }
	switch bar := last.Sub(first) / mostBars; {
	case bar < time.Minute:
		return "minute", func(n int) time.Time { return first.Add(time.Duration(n) * time.Minute) }
	case bar < time.Hour:
		return "hour", func(n int) time.Time { return first.Add(time.Duration(n*60-first.Minute()) * time.Minute) }
	case bar < day:
		return "day", func(n int) time.Time { return midnight(year, month, date+n) }
	case bar < 7*day:
		monday := date - (int(first.Weekday())+6)%7
		return "week", func(n int) time.Time { return midnight(year, month, monday+7*n) }
	case bar < 31*day:
		return "month", func(n int) time.Time { return midnight(year, month+time.Month(n), 1) }
	}
	return "year", func(n int) time.Time { return midnight(year+n, time.January, 1) }
}
