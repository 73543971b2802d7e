package container

import (
	"strconv"
	"strings"

	"github.com/capbroker/capbroker/isolation/internal/wire"
)

// A container sees its own cgroup here, in version 2 or as one folder for each controller.
const cgroups = "/sys/fs/cgroup/"

func inCgroups(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, cgroups+name)
	}
	return paths
}

func limitFiles() []string {
	return inCgroups("memory.max", "pids.max", "cpu.max",
		"memory/memory.limit_in_bytes", "pids/pids.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
}

func counterFiles() []string {
	return inCgroups("memory.peak", "memory.events", "pids.events",
		"memory/memory.max_usage_in_bytes", "memory/memory.oom_control", "pids/pids.events")
}

// limits are zero or less where there is none.
type limits struct {
	mechanism    string
	memory, pids int64
	cpus         float64
}

func readLimits(sight *wire.Sight) limits {
	text := func(name string) string { return sight.Text[cgroups+name] }
	l := limits{mechanism: "cgroup v2", memory: number(text("memory.max")), pids: number(text("pids.max"))}
	quota, period, _ := strings.Cut(text("cpu.max"), " ")
	if text("memory.max")+text("pids.max")+quota == "" {
		l = limits{mechanism: "cgroup v1", memory: number(text("memory/memory.limit_in_bytes")), pids: number(text("pids/pids.max"))}
		quota, period = text("cpu/cpu.cfs_quota_us"), text("cpu/cpu.cfs_period_us")
	}
	if number(period) > 0 {
		l.cpus = float64(number(quota)) / float64(number(period))
	}
	return l
}

type counters struct{ peakMemory, oomKills, refusedForks int64 }

func readCounters(sight *wire.Sight) counters {
	either := func(v2, v1 string) string { return sight.Text[cgroups+v2] + sight.Text[cgroups+v1] }
	return counters{
		peakMemory:   number(either("memory.peak", "memory/memory.max_usage_in_bytes")),
		oomKills:     number(field(either("memory.events", "memory/memory.oom_control"), "oom_kill")),
		refusedForks: number(field(either("pids.events", "pids/pids.events"), "max")),
	}
}

// number is zero for "max", and for a file that is not there.
func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}

// field is the second word of the line that starts with name.
func field(text, name string) string {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == name {
			return words[1]
		}
	}
	return ""
}
