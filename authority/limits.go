package authority

import (
	"cmp"
	"time"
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
