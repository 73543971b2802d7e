package registry

import (
	"context"
	"slices"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wasmfile"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// Target is what to bind. Its Pins come from a lock.
type Target = binder.Request

// Bind pins a target and validates the result. It runs no code of the artifact.
func (r *Registry) Bind(ctx context.Context, target Target) (*binder.Binding, error) {
	release, err := r.store.Hold()
	if err != nil {
		return nil, err
	}
	defer release()
	return r.bind(ctx, target, true)
}

// Mine lists what a target offers to call. It runs no code of the artifact.
func (r *Registry) Mine(ctx context.Context, target Target) (*binder.Binding, []binder.Candidate, error) {
	b, err := r.binderFor(target.Locator)
	if err != nil {
		return nil, nil, err
	}
	miner, ok := minerOf(b)
	if !ok {
		return nil, nil, fault.New(fault.Unsupported, "%s artifacts have no symbols to list", b.Info().Substrate).
			WithHint("`cap inspect` shows what would run")
	}
	release, err := r.store.Hold()
	if err != nil {
		return nil, nil, err
	}
	defer release()
	target.Describe = true
	// Binding afresh puts back any content that was collected.
	binding, err := r.bind(ctx, target, false)
	if err != nil {
		return nil, nil, err
	}
	candidates, err := miner.Mine(ctx, binding, r.Host(target))
	return binding, candidates, err
}

// Provenance verifies the signatures of a binding that was made from target.
func (r *Registry) Provenance(ctx context.Context, target Target, binding *binder.Binding, required bool) ([]observe.Provenance, error) {
	b, err := r.binderFor(target.Locator)
	if err != nil || r.config.Voucher == nil || binding.Workload.Kind == workload.Builtin {
		return nil, err
	}
	target.Locator = binder.Normalize(target.Locator)
	return r.config.Voucher.Verify(ctx, b, target, binding, r.Host(target), required)
}

func (r *Registry) bind(ctx context.Context, target Target, reuseBinding bool) (*binder.Binding, error) {
	if err := r.mayBind(target); err != nil {
		return nil, err
	}
	resolved, err := r.resolve(ctx, target, reuseBinding, nil)
	return resolved.Binding, err
}

// resolve is for a target that policy allows. It reuses a recent resolution of the
// locator and, if asked to, the binding that was made from it.
func (r *Registry) resolve(ctx context.Context, target Target, reuseBinding bool, hold *hold) (bound, error) {
	b, err := r.binderFor(target.Locator)
	if err != nil {
		return bound{}, err
	}
	target.Locator = binder.Normalize(target.Locator)
	if target.Refresh && target.Offline {
		return bound{}, fault.New(fault.Usage, "--refresh needs the network, which --offline forbids").WithHint("give one of them")
	}
	if target.Locked && len(target.Pins) == 0 {
		return bound{}, fault.New(fault.NotLocked, "%s is not in the lock", binder.Redact(target.Locator)).
			WithHint("add it with `cap lock`, giving the same --runtime, --platform and --no-deps")
	}
	cache, err := newBindCache(r.store, &r.recent, b, target)
	if err != nil {
		return bound{}, err
	}
	// A binding that was believed must not outlive the trust.
	trusted := r.trusts(b)
	if trusted && cache.key != "" {
		cache.key += " trusted"
	}
	req, resolvedAt := target, time.Now().UTC()
	if earlier, ok := cache.resolution(); ok {
		req.Pins, resolvedAt = earlier.Pins, earlier.At
		if known, ok := cache.binding(earlier); ok && reuseBinding {
			return known, checkPins(known.Binding, target.Pins, target.Locked)
		}
	}

	if err := hold.take(); err != nil {
		return bound{}, err
	}
	binding, err := b.Bind(ctx, req, r.Host(target))
	if err != nil {
		return bound{}, err
	}
	if err := r.accept(binding, b.Info(), req, resolvedAt, trusted); err != nil {
		return bound{}, err
	}
	if len(target.Pins) > 0 {
		binding.Evidence = append(binding.Evidence, lockEvidence(binding, target.Pins))
	}
	if err := checkPins(binding, target.Pins, target.Locked); err != nil {
		return bound{}, err
	}
	if err := cache.keep(binding); err != nil {
		return bound{}, err
	}
	return identified(binding)
}

// accept completes a binder's answer with what only the registry may say, and checks it.
func (r *Registry) accept(binding *binder.Binding, info binder.Info, req binder.Request, resolvedAt time.Time, trusted bool) error {
	if binding == nil {
		return fault.New(fault.InvalidBinding, "binder %s gave neither a binding nor an error", info.ID)
	}
	binding.Version, binding.BinderID, binding.Substrate = binder.Version, info.ID, info.Substrate
	binding.Locator, binding.CreatedAt = binder.Redact(req.Locator), resolvedAt
	// The envelope needs an array, even an empty one.
	binding.Authority.Effects = append([]authority.Effect{}, binding.Authority.Effects...)
	if err := binding.Validate(); err != nil {
		return err
	}
	if err := checkPins(binding, req.Pins, false); err != nil {
		return err
	}
	for _, d := range binding.Workload.Digests() {
		if !req.Describe && !r.store.Has(d) {
			return fault.New(fault.InvalidBinding, "binder %s named %s but did not store it", info.ID, d)
		}
	}
	if !binding.Authority.IsOpaque() && !trusted && !r.provesComplete(binding) {
		binding.Authority.Complete = false
		binding.Authority.Effects = append(binding.Authority.Effects, authority.Opaque)
		binding.Evidence = append(binding.Evidence, "the binder claimed complete authority, which the broker could not prove")
	}
	return nil
}

// provesComplete believes only what it can derive from the stored bytes. A built-in
// is cap's own code, which touches only what it is granted.
func (r *Registry) provesComplete(binding *binder.Binding) bool {
	if binding.Workload.Kind == workload.Builtin {
		return true
	}
	module, err := r.store.Open(binding.Workload.Module)
	if err != nil {
		return false
	}
	defer module.Close()
	derived, err := wasmfile.Authority(module)
	return err == nil && !derived.IsOpaque() && !slices.ContainsFunc(derived.Effects, func(effect authority.Effect) bool {
		return !slices.Contains(binding.Authority.Effects, effect)
	})
}

// checkPins refuses content that the pins do not name. A runtime captured on
// another machine cannot be fetched, so it may differ unless the check is strict.
func checkPins(binding *binder.Binding, pins []workload.Material, strict bool) error {
	for _, m := range Pins(binding) {
		pinned := slices.ContainsFunc(pins, func(pin workload.Material) bool { return pin.Digest == m.Digest })
		if len(pins) > 0 && !pinned && m.Role != workload.Source && (strict || m.Role != workload.Runtime) {
			return fault.New(fault.NotLocked, "the %s %s (%s) is not what is pinned for %s", m.Role, m.PURL, m.Digest, binding.Locator).
				WithHint("if the change is expected, pin it with `cap lock --refresh`")
		}
	}
	return nil
}

func lockEvidence(binding *binder.Binding, pins []workload.Material) string {
	if checkPins(binding, pins, true) != nil {
		return "pinned by a lock, except for the runtime, which is this machine's"
	}
	return "pinned by a lock"
}

// Pins lists the materials that fix a binding's resolution.
func Pins(binding *binder.Binding) []workload.Material {
	return slices.DeleteFunc(slices.Clone(binding.Materials), func(m workload.Material) bool { return m.Role == workload.Support })
}
