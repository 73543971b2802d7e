package worker

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync/atomic"

	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"
)

const (
	pageBytes = 64 << 10
	// maxPages is one short of the format's limit, at which wazero's 32-bit size wraps.
	maxPages = 1<<16 - 1
)

// LinearLimit is the most that a guest's memory can grow to under a memory limit.
func LinearLimit(memoryBytes int64) int64 { return min(memoryBytes/pageBytes, maxPages) * pageBytes }

// linearMemory is the guest's memory. All of it is mapped at once and paid for
// only when touched, so growing it neither copies nor calls the kernel.
type linearMemory struct {
	mapped []byte
	size   atomic.Int64
	// refused is the last size that was asked for and not given.
	refused uint64
}

func (m *linearMemory) reserve(limit int64) (err error) {
	if limit > 0 {
		m.mapped, err = unix.Mmap(-1, 0, int(limit), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	}
	return err
}

func (m *linearMemory) Reallocate(size uint64) []byte {
	if size > uint64(len(m.mapped)) {
		m.refused = size
		return nil
	}
	m.size.Store(int64(size))
	return m.mapped[:size:size]
}

// Free leaves the memory to the end of the process.
func (m *linearMemory) Free() {}

func (m *linearMemory) refusal(size uint64) Report {
	return outOfMemory(fmt.Sprintf("the guest asked for %d bytes of memory, and may have %d", size, len(m.mapped)))
}

// Allocate ends the run if the module's first pages do not fit, since wazero
// has no way to be told so.
func (w *worker) Allocate(initial, _ uint64) experimental.LinearMemory {
	if initial > uint64(len(w.memory.mapped)) {
		w.finish(w.memory.refusal(initial))
	}
	return &w.memory
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// collector collects garbage from inside the guest's calls to the host, and at
// no other time. Go cannot pause compiled guest code, so a collection that began
// by itself would wait for a spinning guest for ever, with the watchdog stopped.
type collector struct {
	calls uint
	live  int64
}

func (c *collector) tick() {
	const callsBetweenChecks, garbageBytes = 128, 4 << 20
	if c.calls++; c.calls%callsBetweenChecks != 0 {
		return
	}
	switch held := heapBytes(); {
	case c.live == 0:
		c.live = held
	case held > c.live+garbageBytes:
		runtime.GC()
		c.live = heapBytes()
	}
}
