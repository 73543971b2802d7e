package ops

import (
	"cmp"
	"runtime"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
)

// DefaultOutputBytes bounds the output of a call that sets no limit, since all of it is held.
const DefaultOutputBytes = 8 << 20

func withDefaultCeilings(most authority.Limits) authority.Limits {
	most.TimeoutMillis = cmp.Or(most.TimeoutMillis, 600_000)
	most.MemoryBytes = cmp.Or(most.MemoryBytes, 4<<30)
	most.Pids = cmp.Or(most.Pids, 1024)
	most.CPUs = cmp.Or(most.CPUs, float64(runtime.NumCPU()))
	most.ScratchBytes = cmp.Or(most.ScratchBytes, most.MemoryBytes)
	most.OutputBytes = cmp.Or(most.OutputBytes, 64<<20)
	return most
}

// within refuses a limit that is over its ceiling, and lowers a default that is.
func within(asked, most authority.Limits) (authority.Limits, error) {
	usual := asked.WithDefaults()
	asked.OutputBytes = cmp.Or(asked.OutputBytes, min(DefaultOutputBytes, most.OutputBytes))
	err := cmp.Or(
		bound("timeoutMs", &asked.TimeoutMillis, usual.TimeoutMillis, most.TimeoutMillis),
		bound("memoryBytes", &asked.MemoryBytes, usual.MemoryBytes, most.MemoryBytes),
		bound("pids", &asked.Pids, usual.Pids, most.Pids),
		bound("cpus", &asked.CPUs, usual.CPUs, most.CPUs),
		bound("scratchBytes", &asked.ScratchBytes, asked.WithDefaults().ScratchBytes, most.ScratchBytes),
		bound("outputBytes", &asked.OutputBytes, 0, most.OutputBytes),
	)
	return asked, err
}

func bound[N int64 | float64](name string, asked *N, usual, most N) error {
	if *asked > most {
		return fault.New(fault.Usage, "limits.%s is over this broker's ceiling of %v", name, most).WithHint("ask for no more than that")
	}
	if *asked == 0 && usual > most {
		*asked = most
	}
	return nil
}
