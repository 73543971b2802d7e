package authority

import (
	"cmp"
	"time"

	"github.com/capbroker/capbroker/fault"
)

// Limits bounds one run. A zero field takes its default.
type Limits struct {
	TimeoutMillis int64   `json:"timeoutMs,omitempty"`
	MemoryBytes   int64   `json:"memoryBytes,omitempty"`
	Pids          int64   `json:"pids,omitempty"`
	CPUs          float64 `json:"cpus,omitempty"`
	ScratchBytes  int64   `json:"scratchBytes,omitempty"`
	// OutputBytes bounds stdout, stderr and a call's result together. Output
	// that is streamed has no default bound.
	OutputBytes int64 `json:"outputBytes,omitempty"`
}

// WithDefaults fills in the fields that are zero.
func (l Limits) WithDefaults() Limits {
	l.TimeoutMillis = cmp.Or(l.TimeoutMillis, 120_000)
	l.MemoryBytes = cmp.Or(l.MemoryBytes, 512<<20)
	l.Pids = cmp.Or(l.Pids, 64)
	l.CPUs = cmp.Or(l.CPUs, 1)
	// Scratch space is memory: half leaves room for the program that fills it.
	l.ScratchBytes = cmp.Or(l.ScratchBytes, l.MemoryBytes/2)
	return l
}

// Timeout is how long the guest may run.
func (l Limits) Timeout() time.Duration {
	return time.Duration(l.TimeoutMillis) * time.Millisecond
}

// Check refuses limits under which nothing could run, and those too large to
// be recorded exactly.
func (l Limits) Check() error {
	const pebibyte = 1 << 50
	l = l.WithDefaults()
	for _, limit := range []struct {
		name, bounds string
		holds        bool
	}{
		{"timeout", "1 ms to a year", l.TimeoutMillis >= 1 && l.TimeoutMillis <= 366*24*3600*1000},
		{"memory", "1 MiB to 1 PiB", l.MemoryBytes >= 1<<20 && l.MemoryBytes <= pebibyte},
		{"pids", "1 to 1,000,000", l.Pids >= 1 && l.Pids <= 1_000_000},
		{"cpus", "0.01 to 4,096", l.CPUs >= 0.01 && l.CPUs <= 4096},
		{"scratch", "4 KiB to 1 PiB", l.ScratchBytes >= 4<<10 && l.ScratchBytes <= pebibyte},
		{"output", "1 byte to 1 PiB", l.OutputBytes >= 0 && l.OutputBytes <= pebibyte},
	} {
		if !limit.holds {
			return fault.New(fault.Usage, "the %s limit is out of range", limit.name).WithHint("it can be %s", limit.bounds)
		}
	}
	return nil
}
