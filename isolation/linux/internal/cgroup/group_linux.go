package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/plainfile"
)

// namePattern holds the broker's pid, by which Sweep knows an abandoned group.
const namePattern = "cap-%d-%x"

const cpuPeriodMicros = 100_000

// Group is one guest's groups.
type Group struct {
	unified bool
	dirs    map[Controller]string
	// On v2 the guest is cloned into Folder. On v1 it writes "0" to each of
	// Tasks. Both avoid a global lock that takes milliseconds on an idle machine.
	Folder *os.File
	Tasks  []*os.File
	// kills and peak are read after every run, so they are opened while nobody waits.
	kills, peak *os.File
}

// Create makes the groups that this user may make, with their limits set.
func (p Parents) Create(limits authority.Limits) (*Group, error) {
	name := fmt.Sprintf(namePattern, os.Getpid(), rand.Uint64())
	g := &Group{unified: p.Unified, dirs: map[Controller]string{}}
	for c, parent := range p.dirs {
		g.dirs[c] = filepath.Join(parent, name)
	}
	if err := g.create(limits); err != nil {
		g.Remove()
		return nil, fmt.Errorf("create a cgroup: %w", err)
	}
	return g, nil
}

func (g *Group) create(limits authority.Limits) error {
	for _, dir := range distinct(g.dirs) {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		var err error
		if g.unified {
			g.Folder, err = plainfile.Open(dir, unix.O_DIRECTORY)
		} else {
			var tasks *os.File
			tasks, err = plainfile.Open(filepath.Join(dir, "tasks"), unix.O_WRONLY)
			g.Tasks = append(g.Tasks, tasks)
		}
		if err != nil {
			return err
		}
	}
	for _, s := range g.settings(limits) {
		if !g.Has(s.controller) {
			continue
		}
		err := write(filepath.Join(g.dirs[s.controller], s.file), s.value)
		if err != nil && (!s.optional || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	g.kills = g.counters(Memory, g.either("memory.oom_control", "memory.events"))
	g.peak = g.counters(Memory, g.either("memory.max_usage_in_bytes", "memory.peak"))
	return nil
}

type setting struct {
	controller Controller
	file       string
	value      any
	// optional is for files that a kernel without swap lacks.
	optional bool
}

func (g *Group) settings(limits authority.Limits) []setting {
	quota := int64(limits.CPUs * cpuPeriodMicros)
	if g.unified {
		return []setting{
			{Memory, "memory.max", limits.MemoryBytes, false},
			{Memory, "memory.swap.max", 0, true},
			{Pids, "pids.max", limits.Pids, false},
			{CPU, "cpu.max", fmt.Sprint(quota, cpuPeriodMicros), false},
		}
	}
	return []setting{
		{Memory, "memory.limit_in_bytes", limits.MemoryBytes, false},
		{Memory, "memory.memsw.limit_in_bytes", limits.MemoryBytes, true},
		{Memory, "memory.swappiness", 0, true},
		{Pids, "pids.max", limits.Pids, false},
		{CPU, "cpu.cfs_quota_us", quota, false},
	}
}

// Has reports whether the group limits c.
func (g *Group) Has(c Controller) bool { return g.dirs[c] != "" }

// Mechanism names the cgroup version, for a receipt.
func (g *Group) Mechanism() string { return g.either("cgroup v1", "cgroup v2") }

// OOMKilled reports whether the kernel killed a process for memory.
func (g *Group) OOMKilled() bool { return count(g.kills, "oom_kill ") > 0 }

// ForkRefused reports whether the process limit was reached.
func (g *Group) ForkRefused() bool {
	events := g.counters(Pids, "pids.events")
	defer events.Close()
	return count(events, "max ") > 0
}

// PeakMemory is in bytes, or 0 if unknown.
func (g *Group) PeakMemory() int64 { return count(g.peak, "") }

func (g *Group) either(v1, v2 string) string {
	if g.unified {
		return v2
	}
	return v1
}

// counters is nil if there is no such file.
func (g *Group) counters(c Controller, name string) (file *os.File) {
	if g.Has(c) {
		file, _ = plainfile.Open(filepath.Join(g.dirs[c], name), unix.O_RDONLY)
	}
	return file
}

func count(counters *os.File, key string) int64 {
	var text [512]byte
	n, _ := unix.Pread(int(counters.Fd()), text[:], 0) // ReadAt would read again, to find the end
	for line := range strings.Lines(string(text[:max(n, 0)])) {
		if value, ok := strings.CutPrefix(line, key); ok {
			number, _ := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			return number
		}
	}
	return 0
}

// Remove deletes the groups, which must be empty.
func (g *Group) Remove() {
	for _, file := range append(g.Tasks, g.Folder, g.kills, g.peak) {
		_ = file.Close()
	}
	for _, dir := range distinct(g.dirs) {
		_ = unix.Rmdir(dir)
	}
}

// Sweep deletes the empty groups of brokers that were killed.
func (p Parents) Sweep() {
	for _, parent := range distinct(p.dirs) {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			var pid int
			var serial uint64
			if !entry.IsDir() {
				continue
			}
			if _, err := fmt.Sscanf(entry.Name(), namePattern, &pid, &serial); err == nil && pid > 0 &&
				errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
				_ = unix.Rmdir(filepath.Join(parent, entry.Name()))
			}
		}
	}
}

func distinct(dirs map[Controller]string) []string {
	return slices.Compact(slices.Sorted(maps.Values(dirs)))
}

func write(path string, value any) error {
	file, err := plainfile.Open(path, unix.O_WRONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = fmt.Fprint(file, value)
	return err
}
