package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// benchCase is one row of the table.
type benchCase struct {
	name, what, peer string
	// target and goal are the most that cap's time may be, and should be, as a
	// share of the peer's. Zero is none.
	target, goal float64
	// A side has this many turns, each of burst runs (one if zero).
	turns, burst int
	needsDocker  bool
	needsCluster bool
	sides        func(*stage) (ours, theirs side)
	// want is what each run must print.
	want string
	// column, if set, makes the case a cell of the sweep, in the line that what names.
	column string
}

// side is one way to do a case's job.
type side struct {
	// before, if set, comes ahead of each run and is not timed.
	before func() error
	run    func() (stdout string, err error)
	// want replaces the case's, for a peer that does another job.
	want string
	// partly says that the output need only contain want.
	partly bool
}

func (s side) containing(want string) side {
	s.want, s.partly = want, true
	return s
}

// afresh makes a side anew for each run, which is not timed.
func (s *stage) afresh(build func() side) side {
	var built side
	return side{
		before: func() error { built = build(); return s.err },
		run:    func() (string, error) { return built.run() },
	}
}

func (s side) after(before func() error) side {
	s.before = before
	return s
}

func (s side) printing(want string) side {
	s.want = want
	return s
}

// measure returns every time of each side.
func (c benchCase) measure(s *stage) (ours, theirs []time.Duration, err error) {
	var sides [2]side
	if sides[0], sides[1] = c.sides(s); s.err != nil {
		return nil, nil, s.err
	}
	var times [2][]time.Duration
	for turn := range c.turns + 1 {
		for i, side := range sides {
			for range max(c.burst, 1) {
				took, err := side.time(c.want)
				if err != nil {
					return nil, nil, fmt.Errorf("%s: %w", [...]string{"cap", c.peer}[i], err)
				}
				if turn > 0 {
					times[i] = append(times[i], took)
				}
			}
		}
	}
	return times[0], times[1], nil
}

func (s side) time(want string) (time.Duration, error) {
	if s.before != nil {
		if err := s.before(); err != nil {
			return 0, err
		}
	}
	started := time.Now()
	stdout, err := s.run()
	took := time.Since(started)
	if want = cmp.Or(s.want, want); err == nil && stdout != want && (!s.partly || !strings.Contains(stdout, want)) {
		err = fmt.Errorf("it printed %.500q, not %.200q", stdout, want)
	}
	return took, err
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

// percentile99 is by nearest rank, so of under 100 times it is the longest.
func percentile99(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)-1-len(times)/100]
}

const tableHead = `| Case | cap (ms) | p99 | Peer | Peer (ms) | p99 | Ratio | Target | Runs |
|---|--:|--:|---|--:|--:|--:|---|--:|
`

func (c benchCase) row(ours, theirs []time.Duration) string {
	ratio := median(ours).Seconds() / median(theirs).Seconds()
	cells := func(times []time.Duration) string {
		return fmt.Sprintf("%.1f | %.1f", median(times).Seconds()*1000, percentile99(times).Seconds()*1000)
	}
	verdict := func(bound float64) string {
		shown := math.Round(bound*1000) / 1000
		if ratio <= bound {
			return fmt.Sprint(shown, " met")
		}
		return fmt.Sprint(shown, " **missed**")
	}
	target := "none"
	if c.target > 0 {
		target = verdict(c.target)
	}
	if c.goal > 0 {
		target += "; goal " + verdict(c.goal)
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %.3f | %s | %d |",
		c.what, cells(ours), c.peer, cells(theirs), ratio, target, c.turns*max(c.burst, 1))
}
