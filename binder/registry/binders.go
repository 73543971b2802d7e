package registry

import (
	"slices"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
)

// binderFor reads the registrations only for a locator that no built-in binder takes.
func (r *Registry) binderFor(locator string) (binder.MetabolicBinder, error) {
	scheme, rest, _ := strings.Cut(binder.Normalize(locator), ":")
	purlType, _, _ := strings.Cut(strings.TrimLeft(strings.ToLower(rest), "/"), "/")
	takes := func(b binder.MetabolicBinder) bool {
		info := b.Info()
		return rest != "" && (scheme == info.Scheme || scheme == "pkg" && slices.Contains(info.PURLTypes, purlType))
	}
	if i := slices.IndexFunc(r.config.Binders, takes); i >= 0 {
		return r.config.Binders[i], nil
	}
	all, err := r.allBinders()
	if err != nil {
		return nil, err
	}
	var known []string
	for _, b := range all {
		if takes(b) {
			return b, nil
		}
		known = append(known, b.Info().Scheme+":NAME")
	}
	unknown := fault.New(fault.UnknownLocator, "no binder takes the locator %q", binder.Redact(locator))
	if locator != "" && !strings.ContainsAny(locator, ":/@ ") {
		return nil, unknown.WithHint("say where it comes from, as in pypi:%.80s or oci:%.80[1]s; `cap find` searches the abilities", locator)
	}
	return nil, unknown.WithHint("write it as one of %s, or register a binder with `cap binders add`", strings.Join(known, ", "))
}

// allBinders gives the built-in ones even with an error.
func (r *Registry) allBinders() ([]binder.MetabolicBinder, error) {
	if r.config.Registered == nil {
		return r.config.Binders, nil
	}
	registered, err := r.config.Registered()
	return slices.Concat(r.config.Binders, registered), err
}

// minerOf asks a registered binder, as each has the method whether or not its program does.
func minerOf(b binder.MetabolicBinder) (binder.Miner, bool) {
	if registered, ok := b.(interface{ Mines() bool }); ok && !registered.Mines() {
		return nil, false
	}
	miner, ok := b.(binder.Miner)
	return miner, ok
}

// symbolsHint says how to learn what a locator offers.
func (r *Registry) symbolsHint(locator string) string {
	b, _ := r.binderFor(locator)
	if _, mines := minerOf(b); mines {
		return "`cap mine` lists what can be called, with signatures"
	}
	return "its own documents say what it takes; `cap inspect` shows what would run"
}

// trusts reports whether the operator's policy believes a binder's claims of complete authority.
func (r *Registry) trusts(b binder.MetabolicBinder) bool {
	pinned, ok := b.(binder.Pinned)
	if !ok {
		return false
	}
	rules, err := r.Policy()
	if err != nil {
		return false
	}
	decision, err := rules.Trust(r.actor(""), pinned.Digest())
	return err == nil && decision.Err() == nil
}

// Canonical is equal for locators that ask for the same thing.
func (r *Registry) Canonical(locator string) string {
	locator = binder.Normalize(locator)
	b, _ := r.binderFor(locator)
	if canonicalizer, ok := b.(binder.Canonicalizer); ok {
		if canonical, err := canonicalizer.Canonical(locator); err == nil {
			return b.Info().ID + " " + canonical
		}
	}
	return locator
}
