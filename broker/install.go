package broker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/receipts"
)

// Install copies what an id now means from a configured index into the user's own,
// once its artifact has been bound in the target's actor's name and fits it. The id
// then no longer follows the index. The target's locator is the id, and shown is the
// digest of the contract that the actor read.
//
// So an installation never changes what an id runs, and grants nothing.
func (b *Broker) Install(ctx context.Context, target Target, shown digest.Digest) (*Ability, error) {
	entry, err := b.Catalog(ctx, target).Resolve(target.Locator)
	switch {
	case err != nil:
		return nil, err
	case entry.ID != target.Locator:
		return nil, fault.New(fault.Usage, "only the version that an id alone runs can be installed").WithHint("give %s", entry.ID)
	case entry.Source.Kind != index.Configured:
		return nil, fault.New(fault.Conflict, "%s comes from the %s source, and not from a configured index", entry.ID, entry.Source.Kind).
			WithHint("the local user can take it out with `cap index remove %s`", entry.ID)
	case entry.Fingerprint() != shown:
		return nil, fault.New(fault.Conflict, "the contract of %s has changed since it was shown", entry.ID).WithHint("read it again")
	}
	if err := b.registry.MayInstall(cmp.Or(target.Actor, b.actor), entry.ID, entry.Source.Location); err != nil {
		return nil, err
	}
	// This refuses a server's contract that names a file, which the user's index could.
	if _, err := b.resolveAbility(ctx, &target, &entry); err != nil {
		return nil, err
	}
	contract := *entry.Contract
	contract.Locator = target.Locator
	if contract.Effects == nil {
		contract.Effects = []authority.Effect{} // or tie would take the artifact's
	}
	if err := b.tie(ctx, &contract, target); err != nil {
		return nil, err
	}
	log, err := b.registry.OpenLedger()
	if err != nil {
		return nil, err
	}
	own := b.ownIndex(false)
	installed := abilityOf(index.Entry{Contract: &contract, Source: own})
	err = index.Update(own.Location, func(f *index.File) error {
		if slices.ContainsFunc(f.Contracts, func(c *index.Contract) bool { return c.ID == contract.ID }) {
			return fault.New(fault.Conflict, "%s has just been installed", contract.ID)
		}
		f.Contracts = append(f.Contracts, &contract)
		return log.RecordInstallation(receipts.Installation{
			Ability: receipts.Ability{ID: contract.ID, Version: contract.Version, Digest: installed.Digest}, Offered: shown,
			Index: entry.Source.Location, Locator: contract.Locator, Artifact: contract.Digest, Actor: cmp.Or(target.Actor, b.actor), At: time.Now().UTC(),
		})
	})
	if err != nil {
		return nil, err
	}
	return installed, nil
}

// Executors has, for each type of ability that has one, the locator that runs its folders.
func (b *Broker) Executors() map[string]string {
	executors := maps.Clone(b.config.Executors)
	for kind, locator := range executors {
		executors[kind] = binder.Redact(locator)
	}
	return executors
}
