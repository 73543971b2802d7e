package main

import (
	"strings"
	"testing"
	"time"
)

func TestSidesTakeTurnsAndEveryOutputIsChecked(t *testing.T) {
	var order string
	named := func(name string) side {
		return side{run: func() (string, error) { order += name; return "ok", nil }}
	}
	c := benchCase{turns: 2, burst: 2, want: "ok", sides: func(*stage) (side, side) { return named("a"), named("b") }}
	if _, _, err := c.measure(new(stage)); err != nil || order != "aabbaabbaabb" {
		t.Errorf("the order is %q, and the error %v", order, err)
	}
	c.sides = func(*stage) (side, side) { return named("a"), named("b").printing("other") }
	if _, _, err := c.measure(new(stage)); err == nil {
		t.Error("a wrong output was timed")
	}
}

func TestRowJudgesTheRatioOfMedians(t *testing.T) {
	c := benchCase{target: 0.1, goal: 1.0 / 12, turns: 4}
	row := c.row([]time.Duration{900, 8, 1, 10}, []time.Duration{100, 999, 1})
	if want := "| 0.090 | 0.1 met; goal 0.083 **missed** | 4 |"; !strings.HasSuffix(row, want) {
		t.Errorf("the row is %q, want it to end in %q", row, want)
	}
}
