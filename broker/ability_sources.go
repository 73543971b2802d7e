package broker

import (
	"context"
	"os"
	"path/filepath"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/folder"
	"github.com/capbroker/capbroker/binders/native"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/index/starter"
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
	vet := func(target Target) (string, error) { return b.registry.Vet(target) }
	onHost := folder.Options{Executors: b.config.Executors, Python: python, Vet: vet}
	builtIn := onHost
	builtIn.Embedded = starter.FS
	return []binder.MetabolicBinder{folder.New(onHost), folder.New(builtIn)}
}
