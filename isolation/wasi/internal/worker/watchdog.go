package worker

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
)

const (
	watchInterval = 10 * time.Millisecond

	// engineAllowance is room above the memory limit for the engine's garbage.
	engineAllowance = 32 << 20

	// Compiling is not charged to the guest's limits, or a run would depend on
	// what is cached. Raising those limits raises these too.
	compileTime         = time.Minute
	compileBytes        = 512 << 20
	compileBytesPerByte = 64

	killedStatus = 128 + int(syscall.SIGKILL)
)

// stage is the bounds that the watchdog holds the process to, and what it
// reports when they are passed.
type stage struct {
	began    time.Time
	duration time.Duration
	// memoryBytes bounds linear memory plus what the heap holds above heapBefore.
	memoryBytes, heapBefore int64
	late, oversized         Report
}

func loading(order *Order, moduleBytes int) *stage {
	s := &stage{
		began:       time.Now(),
		duration:    max(compileTime, order.Limits.Timeout()),
		memoryBytes: max(compileBytes, order.Limits.MemoryBytes) + compileBytesPerByte*int64(moduleBytes),
	}
	s.late.Failure = fault.New(fault.TooLarge, "the WASM module did not compile within %s", s.duration).
		WithHint("if it is sound, raise --timeout above that")
	s.oversized.Failure = fault.New(fault.TooLarge, "the WASM module needs more than %d MiB to compile", s.memoryBytes>>20).
		WithHint("if it is sound, raise --memory above that")
	return s
}

func running(limits authority.Limits, heapBefore int64) *stage {
	return &stage{
		began:       time.Now(),
		duration:    limits.Timeout(),
		memoryBytes: limits.MemoryBytes + engineAllowance,
		heapBefore:  heapBefore,
		late:        Report{Ending: isolation.TimedOut, ExitCode: killedStatus},
		oversized:   outOfMemory(fmt.Sprintf("tables and call stacks took the guest past its %d bytes", limits.MemoryBytes)),
	}
}

func outOfMemory(detail string) Report {
	return Report{Ending: isolation.OutOfMemory, ExitCode: killedStatus, Detail: detail}
}

func (w *worker) memoryInUse(s *stage) int64 {
	return w.memory.size.Load() + max(heapBytes()-s.heapBefore, 0)
}

// watch ends the process when the broker is gone or a bound is passed. It uses a
// timer because each blocking system call would set Go's monitor thread spinning.
func (w *worker) watch() {
	for {
		time.Sleep(watchInterval)
		switch s := w.stage.Load(); {
		case os.Getppid() != w.order.Broker:
			syscall.Exit(killedStatus)
		case time.Since(s.began) >= s.duration:
			w.finish(s.late)
		case w.memoryInUse(s) > s.memoryBytes:
			w.finish(s.oversized)
		}
	}
}
