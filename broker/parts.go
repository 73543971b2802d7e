package broker

import (
	"context"
	"slices"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/index"
)

// Parts is what packages workflow and ops need of a broker besides its operations,
// such as to judge steps ahead of their turn.
type Parts struct {
	Registry        *registry.Registry
	Home, LocalUser string
	broker          *Broker
}

// Parts gives them.
func (b *Broker) Parts() Parts { return Parts{b.registry, b.config.Home, b.actor, b} }

// Expand gives the call that Run would hand to the registry. Another call that
// is given its Contract is held to the same one, whatever the indexes hold by then.
func (p Parts) Expand(ctx context.Context, call Call) (Call, error) {
	_, err := p.broker.prepare(ctx, &call)
	return call, err
}

// LocalAbilities lists the ids of the project, the user and the built-in index.
func (p Parts) LocalAbilities(ctx context.Context) (all []string, _ error) {
	local := p.broker.sources()
	local.Indexes = nil
	for source, err := range index.Open(ctx, local) {
		var ids []string
		if err == nil {
			ids, err = source.IDs()
		}
		if err != nil {
			return nil, err
		}
		all = append(all, ids...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}
