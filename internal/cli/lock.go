package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/lockfile"
	"github.com/capbroker/capbroker/workload"
)

func (a *app) lockCommand() *cobra.Command {
	var common broker.Target
	var options listing
	var remove bool
	command := &cobra.Command{
		Use:   "lock [LOCATOR...]",
		Short: "Pin locators to digests in cap.lock",
		Long: "Lock adds locators to cap.lock, which run then honours. A locator that is already there\n" +
			"keeps its pins unless --refresh is given. With no locator, it takes every entry.",
		Example: "  cap lock pypi:python-slugify oci:busybox:1.36\n  cap lock --refresh",
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, locators []string) (err error) {
			var targets []broker.Target
			for _, common.Locator = range locators {
				targets = append(targets, common)
			}
			if len(targets) == 0 && !remove {
				if targets, err = everyEntry(b, common); err != nil {
					return err
				}
			}
			if len(targets) == 0 {
				return fault.New(fault.Usage, "no locator is given, and %s has none", a.config.LockFile).WithHint("name one, as in `cap lock pypi:inflection`")
			}
			var entries []broker.LockEntry
			if remove {
				err = b.Unlock(targets...)
			} else {
				entries, err = b.Lock(command.Context(), targets...)
			}
			if a.progress.finish(); err != nil {
				return err
			}
			return a.out.list(options, []string{"locator", "digest", "pins"}, rowsOf(entries, lockCells))
		}),
	}
	command.Flags().BoolVar(&remove, "remove", false, "take the locators out of the lock")
	options.register(command)
	a.targetFlags(command, &common)
	return command
}

func everyEntry(b *broker.Broker, common broker.Target) (targets []broker.Target, err error) {
	entries, err := b.Locked()
	for _, entry := range entries {
		common.Locator, common.Platform, common.Runtime, common.NoDeps = entry.Locator, entry.Platform, entry.Runtime, entry.NoDeps
		targets = append(targets, common)
	}
	return targets, err
}

func lockCells(entry broker.LockEntry) []string {
	cells := []string{entry.Locator, "", plain(len(entry.Pins))}
	for _, pin := range entry.Pins {
		if pin.Role == workload.Artifact {
			cells[1] = pin.Digest.String()
		}
	}
	return cells
}

// findLock settles which lock a command that takes locators honours.
func (a *app) findLock(command *cobra.Command) error {
	if command.Flags().Lookup("lockfile") == nil {
		return nil
	}
	if a.config.LockFile == "" {
		if dir, err := os.Getwd(); err == nil {
			a.config.LockFile = lockfile.Find(dir)
		}
	} else if _, err := os.Stat(a.config.LockFile); err != nil && command.Name() != "lock" {
		return fault.New(fault.Usage, "cannot read the lock: %w", err).WithHint("correct --lockfile, or make it with `cap lock`")
	}
	return nil
}
