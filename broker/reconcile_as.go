package broker

import (
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// ReconcileAs is Reconcile in the name of an actor whom the caller vouches for.
func (b *Broker) ReconcileAs(actor, idPrefix string, state receipts.State, note string) (*ledger.Entry, error) {
	return (&Broker{actor: actor, registry: b.registry}).Reconcile(idPrefix, state, note)
}
