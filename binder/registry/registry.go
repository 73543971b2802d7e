package registry

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts/ledger"
	"github.com/capbroker/capbroker/workload"
)

// Config is what a Registry is made of.
type Config struct {
	// Home is the folder that holds the store and the log.
	Home    string
	Binders []binder.MetabolicBinder
	// Registered, if set, gives further binders as they now stand. It is asked only
	// about a locator that none of Binders takes.
	Registered func() ([]binder.MetabolicBinder, error)
	// Backends of one kind are in order of preference.
	Backends []Backend
	// Isolation names the backend of the calls that name none.
	Isolation string
	// IsolationSparesWASM lets WASM modules run on their own backend, where an
	// Isolation that cannot run them would refuse them.
	IsolationSparesWASM bool
	// LocalUser is the actor who owns the home. Policy trusts that name, so no
	// other caller may be let in under it.
	LocalUser string
	// PolicyFile is the policy, if not the home's own.
	PolicyFile string
	// Standbys is how many sandboxes to keep ready for calls like recent ones.
	Standbys int
	// Voucher, if set, verifies provenance.
	Voucher Voucher
	// Track, if set, is told of downloads, as binder.Host.Track is.
	Track func(name string, size int64, body io.ReadCloser) io.ReadCloser
}

// Voucher verifies who signed content, and remembers who did before.
type Voucher interface {
	// Verify may give up quickly on what it cannot reach, unless it is required.
	Verify(ctx context.Context, b binder.MetabolicBinder, req binder.Request, binding *binder.Binding, host binder.Host, required bool) ([]observe.Provenance, error)
	// SignerChanges has a sentence for each package whose signer is not the accepted one.
	SignerChanges(provenance []observe.Provenance) ([]string, error)
	Accept(provenance []observe.Provenance) error
}

// Backend is a sandbox backend, with its name in receipts and what it runs.
type Backend struct {
	Name string
	Kind workload.Kind
	isolation.Backend
	// NamedOnly keeps "auto" from choosing it.
	NamedOnly bool
}

// Registry is safe for concurrent use, and many may share a home.
type Registry struct {
	config Config
	store  *store.Store

	standbys   standbys
	trials     trials
	recent     recentBindings
	policyText filestamp.Cache[policy.Text]
	lastPolicy atomic.Pointer[policy.Policy]

	ledgerMu sync.Mutex
	ledger   *ledger.Ledger
	closed   bool
}

// New makes a registry, and its home if that is missing.
func New(config Config) (*Registry, error) {
	if config.LocalUser == "" {
		return nil, fault.New(fault.Usage, "a registry needs the name of its local user")
	}
	dir, err := home.Prepare(config.Home)
	if err != nil {
		return nil, err
	}
	config.Home = dir
	var schemes []string
	for _, b := range config.Binders {
		info := b.Info()
		if info.ID == "" || info.Substrate == "" || info.Scheme == "" || slices.Contains(schemes, info.Scheme) {
			return nil, fault.New(fault.Usage, "binder %q needs an id, a substrate and a scheme of its own", info.ID)
		}
		schemes = append(schemes, info.Scheme)
	}
	r := &Registry{config: config, store: home.Store(dir), trials: trials{turn: make(chan struct{}, 1), latest: map[string]trial{}}}
	r.standbys.registry = r
	return r, nil
}

// Ledger returns the log, with the attempts of dead processes closed.
func (r *Registry) Ledger() (*ledger.Ledger, error) {
	log, err := r.OpenLedger()
	if err != nil {
		return nil, err
	}
	_, err = log.Recover()
	return log, err
}

// ledgerIfOpen may be nil.
func (r *Registry) ledgerIfOpen() *ledger.Ledger {
	r.ledgerMu.Lock()
	defer r.ledgerMu.Unlock()
	return r.ledger
}

// OpenLedger returns the log as it stands.
func (r *Registry) OpenLedger() (*ledger.Ledger, error) {
	r.ledgerMu.Lock()
	defer r.ledgerMu.Unlock()
	if r.closed {
		return nil, fault.New(fault.Usage, "the registry is closed")
	}
	var err error
	if r.ledger == nil {
		if r.ledger, err = ledger.Open(filepath.Join(r.config.Home, "log")); err == nil && r.config.Standbys > 0 {
			r.ledger.KeepJournal()
		}
	}
	return r.ledger, err
}

// Close releases the log and waits for the backends to tidy up. Runs must have returned.
func (r *Registry) Close() error {
	r.standbys.close()
	r.ledgerMu.Lock()
	defer r.ledgerMu.Unlock()
	if r.closed {
		return nil
	}
	r.closed = true
	var errs []error
	if r.ledger != nil {
		errs = append(errs, r.ledger.Close())
	}
	for _, backend := range r.config.Backends {
		if closer, ok := backend.Backend.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	return errors.Join(errs...)
}
