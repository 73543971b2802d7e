package wasm

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/workload"
)

// Source is the file, URL or repository that a locator names.
func (*Binder) Source(req binder.Request) (workload.Origin, error) {
	loc, err := parseLocator(req.Locator)
	switch {
	case err != nil:
		return workload.Origin{}, err
	case loc.path != "":
		return workload.Origin{Kind: workload.FromFile, Name: home.Locate(loc.path)}, nil
	case loc.url == nil:
		return loc.ref.Origin(), nil
	case slices.Contains(strings.FieldsFunc(loc.url.Path, func(c rune) bool { return strings.ContainsRune(`/\;`, c) }), ".."):
		// Servers differ on where that leads, so policy could not judge it.
		return workload.Origin{}, fault.New(fault.Usage, "the locator's URL has a .. in its path").WithHint("give the path that it stands for")
	}
	host := fetch.CanonicalHost(loc.url.Host)
	return workload.Origin{Kind: workload.FromURL, Name: loc.url.Scheme + "://" + host + path.Clean("/"+loc.url.Path), Host: host}, nil
}

// origins is the locator's source, and then the other names that it will have.
func (l locator) origins() []string {
	if l.path == "" || l.pin != "" && l.path == l.name() {
		return []string{l.name()}
	}
	written, _ := filepath.Abs(l.path) // once the file has gone, its symlinks cannot be followed
	return []string{home.Locate(l.path), written, l.name()}
}

// Canonical keeps a URL's query, which may choose the module.
func (b *Binder) Canonical(locator string) (string, error) {
	origin, err := b.Source(binder.Request{Locator: locator})
	loc, _ := parseLocator(locator)
	choice := loc.ref.Tag
	if loc.url != nil {
		choice = loc.url.RawQuery
	}
	return fmt.Sprintf("%q %q %s", origin.Name, choice, loc.pin), err
}
