package broker

import (
	"context"
	"path/filepath"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/external"
	"github.com/capbroker/capbroker/binders/external/scaffold"
	"github.com/capbroker/capbroker/receipts"
)

// BinderSpec is a binder to register: its command, and all that it is granted.
type BinderSpec = external.Spec

// BinderListing is a binder as it is shown. It has the names of variables, and no values.
type BinderListing struct {
	binder.Info
	BuiltIn bool `json:"builtIn"`
	// Digest is that of a registered binder's program.
	Digest  digest.Digest   `json:"digest,omitempty"`
	Argv    []string        `json:"argv,omitempty"`
	Runtime string          `json:"runtime,omitempty"`
	Proxy   string          `json:"proxy,omitempty"`
	Grants  receipts.Grants `json:"grants,omitzero"`
}

func listingOf(r external.Registration) BinderListing {
	return BinderListing{Info: r.Info, Digest: r.Digest, Argv: r.Workload.Entrypoint, Runtime: r.Runtime, Proxy: r.Proxy, Grants: receipts.GrantsOf(r.Grants)}
}

// openShelf comes after the registry, which asks the shelf only when it is used.
func (b *Broker) openShelf() *external.Shelf {
	return external.NewShelf(filepath.Join(b.config.Home, "binders"), external.Options{Launcher: b.registry.Launcher(), Vet: b.registry.Vet})
}

// AddBinder captures a program and registers it for the scheme that it describes, in
// place of an earlier version of itself. It is for the operator: no server offers it.
func (b *Broker) AddBinder(ctx context.Context, spec BinderSpec) (BinderListing, error) {
	release, err := b.store.Hold()
	if err != nil {
		return BinderListing{}, err
	}
	defer release()
	program, err := external.Capture(ctx, b.registry.Launcher(), spec)
	if err != nil {
		return BinderListing{}, err
	}
	registration, err := external.Describe(ctx, b.registry.Launcher(), program)
	if err != nil {
		return BinderListing{}, err
	}
	return listingOf(registration), b.shelf.Add(registration, b.builtIn(), b.recordBinder("add"))
}

// RemoveBinder ends the registration with this scheme or id, from the next call on.
func (b *Broker) RemoveBinder(name string) (BinderListing, error) {
	removed, err := b.shelf.Remove(name, b.recordBinder("remove"))
	return listingOf(removed), err
}

func (b *Broker) recordBinder(action string) func(external.Registration) error {
	return func(r external.Registration) error {
		log, err := b.registry.OpenLedger()
		if err != nil {
			return err
		}
		change := receipts.BinderChange{
			Action: action, BinderID: r.ID, Scheme: r.Scheme, Digest: r.Digest, Grants: receipts.GrantsOf(r.Grants),
			Runtime: r.Runtime, Proxy: r.Proxy, Actor: b.actor, At: time.Now().UTC(),
		}
		if r.Roots != "" {
			change.Roots = digest.FromString(r.Roots)
		}
		return log.RecordBinderChange(change)
	}
}

// Binders lists the built-in binders, and then the registered ones.
func (b *Broker) Binders() (all []BinderListing, err error) {
	for _, info := range b.builtIn() {
		all = append(all, BinderListing{Info: info, BuiltIn: true})
	}
	registered, err := b.shelf.List()
	for _, r := range registered {
		all = append(all, listingOf(r))
	}
	return all, err
}

func (b *Broker) builtIn() (all []binder.Info) {
	for _, builtIn := range b.binders {
		all = append(all, builtIn.Info())
	}
	return all
}

// NewBinder writes a working binder, in "go" or "python", into a new folder that
// is named for its scheme. It registers nothing.
func (b *Broker) NewBinder(dir, language string) (scaffold.Project, error) {
	return scaffold.Write(dir, language, b.builtIn())
}
