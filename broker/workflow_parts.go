package broker

import (
	"context"
	"slices"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/binders/binary"
	"github.com/capbroker/capbroker/binders/native/files"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/isolation/builtin"
)

// workflowBuiltins join the native functions, and are bound as "native:SYMBOL".
func workflowBuiltins() builtin.Table { return files.Functions() }

func workflowBinders() []binder.MetabolicBinder { return []binder.MetabolicBinder{binary.Binder{}} }

// Parts is what package workflow needs of a broker, besides Run, to judge steps
// ahead of their turn.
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
