package broker

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/folder"
	"github.com/capbroker/capbroker/binders/native"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/index/starter"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/workload"
)

// Catalog gives the sources of abilities, in order. Of how, only Offline and Refresh count.
func (b *Broker) Catalog(ctx context.Context, how Target) index.Catalog {
	options := b.sources()
	options.Offline, options.Refresh = how.Offline, how.Refresh
	return index.Open(ctx, options)
}

func (b *Broker) sources() index.Options {
	userHome, _ := os.UserHomeDir() // without one, there are no folders in it
	return index.Options{
		Project: b.config.Project, UserHome: userHome, UserIndex: filepath.Join(b.config.Home, index.FileName),
		Indexes: b.config.AbilityIndexes, Keys: b.config.AbilityIndexKeys,
		BuiltIn: index.Embedded{native.Contracts(), starter.FS}, Cache: b.store.CacheDir("index"),
	}
}

func (b *Broker) folderBinders(python folder.Wheels) []binder.MetabolicBinder {
	onHost := folder.Options{Executors: b.config.Executors, Python: python, Vet: b.vet}
	builtIn := onHost
	builtIn.Embedded = starter.FS
	return []binder.MetabolicBinder{folder.New(onHost), folder.New(builtIn)}
}

// vet asks policy about a locator that a folder needs, and stamps it.
func (b *Broker) vet(req Target) (string, error) {
	source, err := b.sourceOf(req)
	if err != nil {
		return "", err
	}
	rules, err := b.registry.Policy()
	if err != nil {
		return "", err
	}
	actor := cmp.Or(req.Actor, b.actor)
	decision, err := rules.Bind(policy.Actor{Name: actor, Local: actor == b.actor}, source.Source)
	if err = cmp.Or(err, decision.Err()); err != nil {
		return "", err
	}
	var stamp binder.Stamp
	if stamper, ok := source.binder.(binder.Stamper); ok {
		stamp, err = stamper.Stamp(req)
	}
	return stamp.Key, err
}

// located is where a locator points, and the binder that takes it.
type located struct {
	policy.Source
	binder binder.MetabolicBinder
}

func (b *Broker) sourceOf(req Target) (found located, err error) {
	req.Locator = binder.Normalize(req.Locator)
	i := slices.IndexFunc(b.binders, func(candidate binder.MetabolicBinder) bool {
		info := candidate.Info()
		return strings.HasPrefix(req.Locator, info.Scheme+":") ||
			slices.ContainsFunc(info.PURLTypes, func(kind string) bool { return strings.HasPrefix(req.Locator, "pkg:"+kind+"/") })
	})
	if i < 0 {
		return found, fault.New(fault.UnknownLocator, "no binder takes the locator %q", binder.Redact(req.Locator)).
			WithHint("write it as pypi:NAME, oci:IMAGE or wasm:./FILE.wasm")
	}
	found.binder, found.Scheme = b.binders[i], b.binders[i].Info().Scheme
	found.Origin = workload.Origin{Kind: workload.FromUnknown, Name: binder.Redact(req.Locator)}
	if sourcer, ok := found.binder.(binder.Sourcer); ok {
		found.Origin, err = sourcer.Source(req)
	}
	return found, err
}
