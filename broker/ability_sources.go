package broker

import (
	"context"
	"iter"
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
		Seen: filepath.Join(b.config.Home, "trust", "indexes"),
	}
}

func (b *Broker) folderBinders(python folder.Wheels) []binder.MetabolicBinder {
	vet := func(target Target) (string, error) { return b.registry.Vet(target) }
	onHost := folder.Options{Executors: b.config.Executors, Python: python, Vet: vet}
	builtIn := onHost
	builtIn.Embedded = starter.FS
	return []binder.MetabolicBinder{folder.New(onHost), folder.New(builtIn)}
}

// Hidden gives the later source whose ability a project's own stands in for, if a
// locator names such a one. It asks no server, and reads nothing for a plain locator.
func (b *Broker) Hidden(ctx context.Context, locator string) (_ index.Origin, hidden bool) {
	if !index.IsRef(locator) {
		return index.Origin{}, false
	}
	id, version, exact := strings.Cut(strings.TrimSpace(locator), "@")
	has := func(source index.Source) bool {
		entries, _ := source.Lookup(id) // the run reports it
		return slices.ContainsFunc(entries, func(e index.Entry) bool { return !exact || e.Version == version })
	}
	projectHas := false
	for source := range b.knownSources(ctx) {
		switch {
		case source.Origin().Kind == index.Project:
			projectHas = projectHas || has(source)
		case !projectHas:
			return index.Origin{}, false
		case has(source):
			return source.Origin(), true
		}
	}
	return index.Origin{}, false
}

// knownSources are for notes and hints: those that can be read without a server.
func (b *Broker) knownSources(ctx context.Context) iter.Seq[index.Source] {
	return func(yield func(index.Source) bool) {
		for source, err := range b.Catalog(ctx, Target{Offline: true}) {
			if err != nil {
				source = b.sources().BuiltIn // an error ends the catalog short of it
			}
			if !yield(source) {
				return
			}
		}
	}
}

// bareName refuses a word that is no locator but is the end of some ids, and names those.
func (b *Broker) bareName(ctx context.Context, target Target) error {
	if strings.ContainsAny(target.Locator, ":/") {
		return nil
	}
	_, err := b.registry.Origin(target)
	if !fault.Is(err, fault.UnknownLocator) {
		return nil
	}
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(target.Locator)), "@")
	var meant []string
	for source := range b.knownSources(ctx) {
		ids, _ := source.IDs() // they are only for the hint
		for _, id := range ids {
			if len(meant) < 5 && strings.HasSuffix(id, "/"+name) && !slices.Contains(meant, id) {
				meant = append(meant, id)
			}
		}
	}
	if len(meant) == 0 {
		return nil
	}
	return fault.From(err).WithHint("did you mean the ability %s?", strings.Join(meant, " or "))
}
