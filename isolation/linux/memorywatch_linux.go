package linux

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/capbroker/capbroker/isolation/linux/internal/spawn"
)

const (
	sampleEvery   = 20 * time.Millisecond
	sampledMemory = "no cgroup is delegated: sampled every 20 ms, so it can be overshot"
)

// memoryWatch stops a runaway guest where no cgroup can. RLIMIT_AS would not do:
// Go, Node and WASM reserve far more than they use.
type memoryWatch struct {
	quit     chan struct{}
	exceeded chan bool
}

func watchMemory(sandbox *spawn.Sandbox, limit int64) *memoryWatch {
	w := &memoryWatch{quit: make(chan struct{}), exceeded: make(chan bool, 1)}
	go func() {
		defer close(w.exceeded)
		proc := fmt.Sprintf("/proc/%d/root/proc", sandbox.PID)
		for ticks := time.Tick(sampleEvery); ; {
			select {
			case <-w.quit:
				return
			case <-ticks:
			}
			// The cheap sum counts pages shared after a fork many times; the exact one is slow.
			if sandbox.Running() && sumMemory(proc, "status", "RssAnon:", "RssShmem:", "VmSwap:") > limit &&
				sumMemory(proc, "smaps_rollup", "Pss_Anon:", "Pss_Shmem:", "SwapPss:") > limit {
				w.exceeded <- true
				sandbox.Stop()
				return
			}
		}
	}()
	return w
}

// stop reports whether the watch ended the guest. A nil watch did not.
func (w *memoryWatch) stop() bool {
	if w == nil {
		return false
	}
	close(w.quit)
	return <-w.exceeded
}

// sumMemory adds up fields of one file over every process but init, in bytes.
func sumMemory(proc, file string, fields ...string) (total int64) {
	entries, _ := os.ReadDir(proc)
	for _, entry := range entries {
		if pid, _ := strconv.Atoi(entry.Name()); pid <= 1 {
			continue
		}
		text, _ := os.ReadFile(proc + "/" + entry.Name() + "/" + file)
		for _, field := range fields {
			var kibibytes int64
			_, rest, _ := strings.Cut(string(text), "\n"+field)
			_, _ = fmt.Sscan(rest, &kibibytes)
			total += kibibytes << 10
		}
	}
	return total
}
