package registry

import (
	"slices"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
)

func (r *Registry) binderFor(locator string) (binder.MetabolicBinder, error) {
	scheme, rest, _ := strings.Cut(binder.Normalize(locator), ":")
	purlType, _, _ := strings.Cut(strings.TrimLeft(strings.ToLower(rest), "/"), "/")
	var known []string
	for _, b := range r.config.Binders {
		info := b.Info()
		if rest != "" && (scheme == info.Scheme || scheme == "pkg" && slices.Contains(info.PURLTypes, purlType)) {
			return b, nil
		}
		known = append(known, info.Scheme+":NAME")
	}
	return nil, fault.New(fault.UnknownLocator, "no binder takes the locator %q", binder.Redact(locator)).
		WithHint("write it as one of %s", strings.Join(known, ", "))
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
