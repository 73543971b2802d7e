package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
)

// Collection is what GC did.
type Collection struct {
	Removed []Item `json:"removed"`
	// Leftovers counts what dead processes had left half-written.
	Leftovers  int   `json:"leftovers"`
	FreedBytes int64 `json:"freedBytes"`
	// KeptBytes is above the budget only if running jobs use that much.
	KeptBytes int64 `json:"keptBytes"`
}

// GC removes the least recently used items until the store fits the budget. It
// waits for each Hold, and spares the trees that are open, with their sources.
func (s *Store) GC(ctx context.Context, budgetBytes int64) (Collection, error) {
	if budgetBytes < 0 {
		return Collection{}, fault.New(fault.Usage, "a budget of %d bytes is negative", budgetBytes).
			WithHint("a budget of 0 removes all that is not in use")
	}
	done := Collection{Removed: []Item{}, Leftovers: s.sweep()}
	listing, err := s.List()
	if err != nil {
		return done, err
	}
	before := listing.Bytes
	listing.Items = slices.DeleteFunc(listing.Items, func(item Item) bool {
		if item.Kind != Cache || !strings.HasSuffix(item.ID, ".tmp") {
			return false
		}
		// Its writer holds no lock, so only its age says that the writer is dead.
		if time.Since(item.LastUsed).Abs() > time.Hour && os.Remove(item.path) == nil {
			listing.forget(item)
			done.Leftovers++
		}
		return true
	})
	if listing.Bytes > budgetBytes {
		done.Removed, err = s.evict(ctx, &listing, budgetBytes)
		s.sweep()
	}
	done.FreedBytes, done.KeptBytes = before-listing.Bytes, listing.Bytes
	return done, err
}

// evict only renames, so runs are kept waiting for no longer than that takes.
func (s *Store) evict(ctx context.Context, listing *Listing, budgetBytes int64) ([]Item, error) {
	removed := []Item{}
	exclusive, err := s.exclude(ctx)
	if err != nil {
		return removed, err
	}
	defer exclusive.release()
	// Calls went on while the store was measured, and while the last Hold ended.
	current, err := s.items()
	if err != nil {
		return removed, err
	}
	rank(current)
	measured := map[string]Item{}
	for _, item := range listing.Items {
		measured[item.path] = item
	}
	for _, item := range slices.Backward(current) {
		if listing.Bytes <= budgetBytes {
			break
		}
		size, listed := measured[item.path]
		if item.InUse || !listed {
			continue
		}
		switch err := s.retireIdle(item); {
		case errors.Is(err, filelock.ErrBusy):
			continue
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return removed, err
		}
		item.Bytes = size.Bytes
		listing.forget(size)
		removed = append(removed, item)
	}
	return removed, nil
}

func (s *Store) retireIdle(item Item) error {
	if item.tree {
		idle, err := acquire(item.path, os.O_RDONLY, filelock.TryExclusive)
		if err != nil {
			return err
		}
		defer idle.release()
	}
	return s.retire(item.path)
}
