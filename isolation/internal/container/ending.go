package container

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/internal/wire"
	"github.com/capbroker/capbroker/observe"
)

// Killed is the exit code of a process that SIGKILL ended.
const Killed = 128 + 9

func conclude(job *isolation.Job, ending *wire.Ending, after *wire.Sight, cancelled bool) (isolation.Result, error) {
	if ending.Errno != 0 {
		// Linux and macOS number the errors of execve alike, but for ELOOP and ENAMETOOLONG.
		return isolation.Result{}, isolation.NotStarted(guest.CannotExecute(job, syscall.Errno(ending.Errno)))
	}
	counted := readCounters(after)
	result := isolation.Result{Ending: isolation.Exited, ExitCode: ending.Code, Usage: observe.Usage{
		WallMicros: ending.Wall.Microseconds(), CPUMicros: ending.CPU.Microseconds(), PeakMemoryBytes: counted.peakMemory,
	}}
	if ending.Signal != 0 {
		result.Ending, result.ExitCode, result.Detail = isolation.Signalled, 128+ending.Signal, signalName(ending.Signal)
	}
	killed := ending.Signal != 0 && result.ExitCode == Killed
	switch {
	case counted.oomKills > 0:
		result.Ending = isolation.OutOfMemory
	case killed && ending.TimedOut:
		result.Ending = isolation.TimedOut
	case killed && cancelled:
		result.Ending = isolation.Stopped
	// RLIMIT_NPROC keeps no count of refusals, but a full house is evidence too.
	case result.ExitCode != 0 && (counted.refusedForks > 0 || int64(ending.Processes) >= job.Limits.Pids):
		result.Ending = isolation.ProcessLimit
	}
	return result, nil
}

// signalName uses Linux's numbers, which a Mac's own table does not have.
func signalName(signal int) string {
	names := strings.Fields("HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT " +
		"CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS")
	if signal < 1 || signal > len(names) {
		return fmt.Sprint("signal ", signal)
	}
	return "SIG" + names[signal-1]
}
