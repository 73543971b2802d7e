package ledger

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/capbroker/capbroker/receipts"
)

// timeRun prints the microseconds of Open and Recover, of Begin, and of Append
// and Close, in a new process whose guest takes 3 ms.
func timeRun(dir string) error {
	id := receipts.NewID()
	intent, receipt := interrupted(id), completed(id)
	started := time.Now()
	l, err := Open(dir)
	if err != nil {
		return err
	}
	_, err = l.Recover()
	opened := time.Now()
	err = errors.Join(err, l.Begin(intent))
	begun := time.Now()
	time.Sleep(3 * time.Millisecond)
	ran := time.Now()
	err = errors.Join(err, l.Append(receipt), l.Close())
	fmt.Println(opened.Sub(started).Microseconds(), begun.Sub(opened).Microseconds(), time.Since(ran).Microseconds())
	return err
}

// BenchmarkRun reports medians. It takes turns between a small and a large log,
// so that both see the same noise.
func BenchmarkRun(b *testing.B) {
	logs := map[string]string{"1k": closedLog(b, 1000), "100k": closedLog(b, 100_000)}
	samples := map[string][]float64{}
	for b.Loop() {
		for size, dir := range logs {
			timer := start(b, "timer", dir)
			var opening, begin, finish float64
			_, err := fmt.Sscan(timer.line(b), &opening, &begin, &finish)
			must(b, errors.Join(err, timer.Wait()))
			for phase, micros := range map[string]float64{"open": opening, "begin": begin, "append": finish} {
				unit := "µs/" + phase + "@" + size
				samples[unit] = append(samples[unit], micros)
			}
		}
	}
	for unit, micros := range samples {
		slices.Sort(micros)
		b.ReportMetric(micros[len(micros)/2], unit)
	}
}

func BenchmarkVerify100k(b *testing.B) {
	l := open(b, closedLog(b, 100_000))
	for b.Loop() {
		wantRecords(b, l, 100_000)
	}
}
