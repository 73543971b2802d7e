package broker

import (
	"context"
	"fmt"
	"slices"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/lockfile"
)

// LockEntry is one pinned locator.
type LockEntry = lockfile.Entry

func lockKey(target Target) lockfile.Key {
	return lockfile.Key{
		Locator:  binder.Normalize(target.Locator),
		Runtime:  binder.Normalize(target.Runtime),
		Platform: target.Platform, NoDeps: target.NoDeps,
	}
}

// pin gives a target the pins that the lock has for the first of its other names, or
// else for its locator.
func (b *Broker) pin(target *Target, names ...string) error {
	if b.config.LockFile == "" || len(target.Pins) > 0 {
		return nil
	}
	lock, err := b.lock.Get(b.config.LockFile, func() (*lockfile.File, error) { return lockfile.Read(b.config.LockFile) })
	if err != nil {
		return err
	}
	named := *target
	for _, named.Locator = range append(names, target.Locator) {
		if i := lock.Index(lockKey(named), b.registry.Canonical); i >= 0 {
			target.Pins = slices.Clone(lock.Entries[i].Pins)
			break
		}
	}
	return nil
}

// Locked lists the lock's entries.
func (b *Broker) Locked() ([]LockEntry, error) {
	lock, err := lockfile.Read(b.config.LockFile)
	if err != nil {
		return nil, err
	}
	return lock.Entries, nil
}

// Lock pins the targets in the lock file, all or none, and returns their entries.
// A target that is already there keeps its pins, which are checked, unless it
// asks for Refresh.
func (b *Broker) Lock(ctx context.Context, targets ...Target) (entries []LockEntry, err error) {
	err = b.updateLock(func(lock *lockfile.File) error {
		for _, target := range targets {
			key := lockKey(target)
			i := lock.Index(key, b.registry.Canonical)
			if binder.Redact(key.Locator) != key.Locator {
				return fault.New(fault.Usage, "%s cannot be locked: its query or login may be a credential", binder.Redact(key.Locator)).
					WithHint("pin it in the locator instead, by adding @sha256:DIGEST")
			}
			target.Symbol, target.Locked, target.Pins = "", false, nil
			ability, err := b.resolveAbility(ctx, &target, nil)
			if err != nil {
				return err
			}
			if i >= 0 && !target.Refresh {
				target.Pins = lock.Entries[i].Pins
			}
			binding, err := b.describe(ctx, target, ability)
			if err != nil {
				return fmt.Errorf("%s: %w", key.Locator, err)
			}
			key.Platform = binding.Workload.Platform
			entry := LockEntry{Key: key, Pins: registry.Pins(binding)}
			switch {
			case i < 0:
				lock.Entries = append(lock.Entries, entry)
			case target.Refresh:
				lock.Entries[i] = entry
			default:
				entry = lock.Entries[i]
			}
			entries = append(entries, entry)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// Unlock removes the targets from the lock file, all or none.
func (b *Broker) Unlock(targets ...Target) error {
	return b.updateLock(func(lock *lockfile.File) error {
		for _, target := range targets {
			key := lockKey(target)
			i := lock.Index(key, b.registry.Canonical)
			if i < 0 {
				return fault.New(fault.NotFound, "%s is not in %s", binder.Redact(key.Locator), b.config.LockFile).
					WithHint("give the locator and options that it was locked with")
			}
			lock.Entries = slices.Delete(lock.Entries, i, i+1)
		}
		return nil
	})
}

func (b *Broker) updateLock(change func(*lockfile.File) error) error {
	if b.config.LockFile == "" {
		return fault.New(fault.Usage, "the broker has no lock file").WithHint("set Config.LockFile")
	}
	return lockfile.Update(b.config.LockFile, change)
}
