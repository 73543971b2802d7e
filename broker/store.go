package broker

import (
	"context"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/internal/pending"
	"github.com/capbroker/capbroker/internal/store"
)

type (
	// StoreListing is all that the store holds.
	StoreListing = store.Listing
	// StoreVerification is what a check of the store found.
	StoreVerification = store.Verification
)

// StoreCollection is what a collection removed.
type StoreCollection struct {
	store.Collection
	// Images counts those that left a Docker engine with their roots.
	Images int `json:"images"`
}

// ListStore lists the store's content, most recently used first.
func (b *Broker) ListStore() (StoreListing, error) { return b.store.List() }

// VerifyStore rehashes the store, and takes what is damaged out of use.
func (b *Broker) VerifyStore(ctx context.Context) (StoreVerification, error) {
	return b.store.Verify(ctx)
}

// CollectStore removes the least recently used content until the rest fits the
// budget. It is safe beside running jobs.
func (b *Broker) CollectStore(ctx context.Context, budgetBytes int64) (StoreCollection, error) {
	pending.In(b.config.Home).Sweep()
	collected, err := b.store.GC(ctx, budgetBytes)
	return StoreCollection{collected, registry.Collect(ctx, b.backends)}, err
}
