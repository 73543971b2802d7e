package rootfs

import (
	"sync/atomic"

	"github.com/capbroker/capbroker/fault"
)

// limits bound the work that an archive can cause. docs/limits.md states them.
type limits struct {
	entries   int   // in all the layers of one root, with the folders that they imply
	nameBytes int   // in all their paths and link targets
	steps     int   // through folders and symlinks, to merge one root
	freeBytes int64 // that a layer of any size may expand to
	ratio     int64 // by which it may expand beyond that
	maxBytes  int64 // that no layer may pass
}

func standardLimits() limits {
	return limits{
		entries: 1_000_000, nameBytes: 256 << 20, steps: 100_000_000,
		freeBytes: 1 << 30, ratio: 200, maxBytes: 64 << 30,
	}
}

const (
	maxLayers      = 2000 // in one root, wheels included
	maxPathBytes   = 2048 // half of PATH_MAX, leaving the rest for the store's own path
	maxNameBytes   = 255
	maxTargetBytes = 4095
	maxSymlinks    = 40        // in one path, as in Linux
	maxZstdWindow  = 128 << 20 // as in the zstd command
)

func (l limits) expansion(archiveBytes int64) int64 {
	return min(l.freeBytes+l.ratio*archiveBytes, l.maxBytes)
}

// admit takes entries and names off what is left.
func (l *limits) admit(entries, nameBytes int) error {
	l.entries -= entries
	l.nameBytes -= nameBytes
	switch {
	case l.entries < 0:
		return tooLarge("it has too many entries")
	case l.nameBytes < 0:
		return tooLarge("its names are too long in all")
	}
	return nil
}

// freeShares is how many layers of one batch may each use all of freeBytes.
const freeShares = 4

// A Batch is the layers of one binding or root. They are held to the limits
// together, or an image of a few megabytes could fill a disk one layer at a time.
// The zero value is ready, and safe for concurrent use.
type Batch struct{ entries, freeBytes atomic.Int64 }

// charge counts a tar layer that has been read.
func (b *Batch) charge(l limits, archiveBytes int64, changes []*change) error {
	beyondRatio := -l.ratio * archiveBytes
	for _, c := range changes {
		beyondRatio += c.Size
	}
	if shared := freeShares * l.freeBytes; b.freeBytes.Add(max(beyondRatio, 0)) > shared {
		return tooLarge("it and the other layers expand to over %d bytes more than their sizes allow", shared)
	}
	return l.admit(int(b.entries.Add(int64(len(changes)))), 0)
}

func tooLarge(format string, args ...any) error {
	return fault.New(fault.TooLarge, format, args...).WithHint("docs/limits.md lists the limits on layers")
}

func malformed(format string, args ...any) error {
	return fault.New(fault.Integrity, format, args...).
		WithHint("if `cap store verify` finds no damage, the layer was built wrongly")
}
