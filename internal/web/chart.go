package web

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// states are in the order that a column stacks them, from the bottom.
func states() []receipts.State {
	return []receipts.State{receipts.Completed, receipts.Failed, receipts.Rejected, receipts.Cancelled, receipts.Unknown}
}

// chart is measured in percentages, so that it fills any width and its text keeps its size.
type chart struct {
	Columns []column
	Lines   []gridLine
}

type column struct {
	X, Width, Middle percent
	// Label is set on a few columns. Odd ones are dropped in a narrow window.
	Label, Title, Link string
	Odd                bool
	Bars               []bar
}

type bar struct {
	State               receipts.State
	X, Y, Width, Height percent
}

type gridLine struct {
	Y     percent
	Label string
}

type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

// draw makes a column of each bucket, which links to its own runs.
func draw(summary *ledger.Summary, q query) (c chart) {
	const (
		mostLabels = 8
		// One failure among thousands of runs must still be seen.
		leastHeight percent = 1.5
	)
	highest, count := 0, len(summary.Buckets)
	for _, bucket := range summary.Buckets {
		highest = max(highest, bucket.Total)
	}
	top := roundUp(highest)
	for _, level := range []int{0, top / 2, top} {
		c.Lines = append(c.Lines, gridLine{100 - share(level, top), strings.ReplaceAll(humanize.SIWithDigits(float64(level), 1, ""), " ", "")})
	}
	layout := cmp.Or(map[string]string{"minute": "15:04", "hour": "15:04", "month": "Jan 2006", "year": "2006"}[summary.Period], "Jan 2")
	labelEvery, width := (count+mostLabels-1)/mostLabels, share(1, max(count, 1))
	for i, bucket := range summary.Buckets {
		x := share(i, count)
		col := column{
			X: x, Width: width, Middle: x + width/2, Title: fmt.Sprintf("The %s from %s", summary.Period, bucket.Start.Format("Jan 2, 15:04 UTC")),
			Link: q.With("since", bucket.Start.Format(formTime), "until", bucket.End.Format(formTime)),
		}
		if i%labelEvery == labelEvery/2 {
			col.Label, col.Odd = bucket.Start.Format(layout), i/labelEvery%2 == 1
			if summary.Period == "hour" && count > 25 {
				col.Label = bucket.Start.Format("Mon 15:04")
			}
		}
		y := percent(100)
		for _, state := range states() {
			if runs := bucket.States[state]; runs > 0 {
				height := max(share(runs, top), leastHeight)
				y -= height
				col.Bars = append(col.Bars, bar{state, x + width*0.14, y, width * 0.72, height})
				col.Title += fmt.Sprintf("\n%s %s", humanize.Comma(int64(runs)), state)
			}
		}
		c.Columns = append(c.Columns, col)
	}
	return c
}

func share(part, whole int) percent { return percent(part) * 100 / percent(whole) }

// roundUp gives a top for the axis whose half is a round number too.
func roundUp(n int) int {
	unit := 2
	if n > 20 {
		unit = 2 * int(math.Pow10(int(math.Log10(float64(n-1)/2))))
	}
	return max((n+unit-1)/unit, 1) * unit
}
